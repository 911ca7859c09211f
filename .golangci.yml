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
        languages:
          files: ["**/engine/lang/**"]
          list-mode: lax
          allow: [certus/engine/lang, certus/engine/record]
          deny:
            - {pkg: certus/engine, desc: a language knows nothing of how a proof goes}
            - {pkg: certus/sandbox, desc: a language knows nothing of guests}
        one-list-of-languages:
          files: ["$all", "!**/engine/lang/languages/**"]
          deny:
            - {pkg: certus/engine/lang/python, desc: ask engine/lang/languages}
            - {pkg: certus/engine/lang/javascript, desc: ask engine/lang/languages}
            - {pkg: certus/engine/lang/golang, desc: ask engine/lang/languages}
            - {pkg: certus/engine/lang/java, desc: ask engine/lang/languages}
            - {pkg: certus/engine/lang/rust, desc: ask engine/lang/languages}
        one-parser:
          files: ["$all", "!**/engine/lang/syntax/**"]
          deny:
            - {pkg: github.com/tree-sitter/go-tree-sitter, desc: use engine/lang/syntax}
        planning:
          files: ["**/engine/change/**", "**/engine/plan/**", "!$test"]
          deny:
            - {pkg: certus/engine/drive, desc: planning comes before driving}
            - {pkg: certus/engine/oracle, desc: planning comes before reading}
            - {pkg: certus/engine/ledger, desc: planning records nothing itself}
        judging:
          files: ["**/engine/oracle/**", "**/engine/findings/**", "**/engine/ledger/**", "!$test"]
          deny:
            - {pkg: certus/engine/drive, desc: only the ledger passes from driving to judging}
        shipped:
          files: ["$all", "!$test", "!**/*test/*.go"]
          deny:
            - {pkg: certus/engine/enginetest, desc: it runs a repository's code on the host}
            - {pkg: testing$, desc: test helpers stay out of the program}
        below-twins:
          files: ["**/sandbox/machine/**", "**/sandbox/service/**", "**/sandbox/world/**", "!$test"]
          deny:
            - {pkg: certus/sandbox/twin, desc: a twin is made of these}
        inert:
          files:
            - "**/sandbox/lifecycle/**"
            - "**/engine/record/**"
            - "**/engine/verdict/**"
            - "**/engine/replay/**"
            - "**/engine/oracle/synth/**"
            - "**/engine/schedule.go"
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
