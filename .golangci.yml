version: "2"
run:
  build-tags: [libvirt_dlopen, long, s3]
  timeout: 30m
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, unconvert]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      rules:
        config:
          files: ["**/config/*.go"]
          deny:
            - {pkg: certus/sandbox, desc: config imports nothing of Certus}
            - {pkg: certus/engine, desc: config imports nothing of Certus}
        sandbox:
          files: ["**/sandbox/**"]
          deny:
            - {pkg: certus/engine, desc: the engine imports the sandbox}
        below-the-edges:
          files: ["**/config/**", "**/sandbox/**", "**/engine/**"]
          deny:
            - {pkg: certus/scm, desc: scm imports the engine}
            - {pkg: certus/web, desc: web imports the engine}
        below-app:
          files: ["**/config/**", "**/sandbox/**", "**/engine/**", "**/scm/**", "**/web/**"]
          deny:
            - {pkg: certus/app, desc: nothing imports app}
        scm:
          files: ["**/scm/**"]
          deny:
            - {pkg: certus/web, desc: scm and web do not import each other}
        web:
          files: ["**/web/**"]
          deny:
            - {pkg: certus/scm, desc: scm and web do not import each other}
        inert:
          files:
            - "**/sandbox/lifecycle/**"
            - "**/engine/record/**"
            - "**/engine/verdict/**"
            - "**/engine/replay/**"
            - "**/engine/oracle/synth/**"
            - "!$test"
          list-mode: lax
          allow: [certus/sandbox/lifecycle, net/url]
          deny:
            - {pkg: certus/sandbox, desc: this package may not act}
            - {pkg: certus/engine/drive, desc: this package may not act}
            - {pkg: os, desc: this package may not act}
            - {pkg: net, desc: this package may not act}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
