package coverage

import (
	"strings"
	"testing"

	"certus/engine/lang/probe"
)

func TestNodeStatements(t *testing.T) {
	t.Parallel()
	source := fixture(t, "statements.js")
	const start = "main().then(console.log)"
	for name, c := range map[string]struct {
		head   files
		script string
	}{
		"CommonJS": {files{"my app/é.js": "#!/usr/bin/env node\n" + source + start}, "node 'my app/é.js'"},
		"module":   {files{"my app/é.mjs": "import 'fs';\n" + source + start}, "node 'my app/é.mjs'"},
		"CRLF":     {files{"a.js": probe.ByteOrderMark + strings.ReplaceAll(source, "\n", "\r\n") + start}, "node a.js"},
		"own options, child and worker": {
			files{"a.js": source + start},
			`NODE_OPTIONS=--no-warnings node -e 'child_process.execFileSync(process.execPath, ["-e", "new worker_threads.Worker(\"./a.js\")"], {stdio: "inherit"})'`,
		},
		"own coverage": {files{"a.js": source + start + ".then(() => process.exit(3))"}, "NODE_V8_COVERAGE=out node a.js"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newTwin(t, nil, c.head)
			w.runAlike(c.script)
			w.wantMarked()
		})
	}
}

func TestNodeWrapperPassesEverythingOn(t *testing.T) {
	t.Parallel()
	w := newTwin(t, nil, files{"a.js": "console.log(process.env['A-B'], process.argv.slice(2), process.execArgv, process.noDeprecation)\n"})
	w.runAlike(`env A-B=1 NODE_OPTIONS=--no-deprecation node a.js '*' '' 'a b'`)
	w.wantMarked()
}

func TestNodeTestRunner(t *testing.T) {
	t.Parallel()
	w := newTwin(t, nil, files{
		"a.mjs":      fixture(t, "statements.js") + "export default main;\n",
		"unused.mjs": "import 'fs'; // MISS\nexport const x = 1; // MISS\n",
		"a.test.mjs": "import test from 'node:test';\nimport main from './a.mjs';\ntest('main', async () => { await main() });\n",
	})
	w.run("node --test")
	w.wantMarked()
}

func TestNodeServerKilled(t *testing.T) {
	t.Parallel()
	w := newTwin(t, nil, files{"a.js": "for (require('fs').writeSync(1, 'ready\\n'); ; );\nconsole.log('late'); // MISS\n"})
	w.killWhenReady("node a.js")
	w.wantMarked()
}

func TestNodeCreditsOnlyTheChangedFile(t *testing.T) {
	t.Parallel()
	w := newTwin(t, files{"a.js": "x = 1\n", "v1/b.js": "y = 1\n"}, files{"a.js": "x = 2\n", "v2/b.js": "y = 1\n"})
	w.run("node v1/b.js")
	w.repo.Git("checkout", "-q", "HEAD^")
	w.run("node a.js")
	w.wantNothingRan()
}

func TestNodeIgnoresStaleOutput(t *testing.T) {
	t.Parallel()
	built := files{
		"dist/a.js":     "x = 1;\n//# sourceMappingURL=a.js.map\n",
		"dist/a.js.map": `{"version":3,"sources":["../src/a.ts"],"mappings":"AAAA"}`,
		"src/a.ts":      "x = 1;\n",
	}
	w := newTwin(t, built, files{"src/a.ts": "x = 2;\n"})
	w.run("touch -d '1 minute ago' dist/a.js && node dist/a.js")
	w.wantNothingRan()
	w.run("sed -i s/1/2/ dist/a.js && node dist/a.js")
	w.wantMarked()
}
