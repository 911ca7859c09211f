package coverage

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"certus/engine/lang/probe"
)

func TestPythonStatements(t *testing.T) {
	t.Parallel()
	source := fixture(t, "statements.py")
	w := newTwin(t, nil, files{"my app/é.py": source})
	for _, script := range []string{
		"python3 'my app/é.py'",
		"cd 'my app' && python3 -m é",
		`python3 -m compileall -q . && cd 'my app' && python3 -c 'import é'`,
		`python3 -c 'import subprocess, sys; subprocess.run([sys.executable, "my app/é.py"], check=True)'`,
	} {
		w.prepare()
		w.runAlike(script)
		w.wantMarked()
	}
	crlf := newTwin(t, nil, files{"app.py": probe.ByteOrderMark + strings.ReplaceAll(source, "\n", "\r\n")})
	crlf.runAlike("python3 app.py")
	crlf.wantMarked()
}

func TestPythonFailsAsItWould(t *testing.T) {
	t.Parallel()
	w := newTwin(t, files{"broken.py": "x = = 1\n"}, files{
		"app.py": "import sys, atexit\natexit.register(print, 'bye')\ndef f():\n    if len(sys.argv) > 1: sys.exit(3)\n    import broken\nf()\nf()  # MISS\n",
	})
	w.runAlike("python3 app.py")
	w.runAlike("python3 app.py exit")
	w.wantMarked()
}

func TestPythonServerKilled(t *testing.T) {
	t.Parallel()
	w := newTwin(t, nil, files{"app.py": `import os, time
if os.fork() == 0:
    os.closerange(3, 100)
    os._exit(0)
os.wait()
print("ready", flush=True) or time.sleep(60)
print("late")  # MISS
`})
	w.killWhenReady("python3 app.py")
	w.wantMarked()
}

func TestPythonBesideTheRepositorysOwnSettings(t *testing.T) {
	t.Parallel()
	w := newTwin(t, files{
		"site/sitecustomize.py": "import sys\nsys.settrace(lambda *a: None)\nprint('theirs')\n",
		"json.py":               "raise SystemExit('shadowed')\n",
	}, files{"src/pkg/a.py": "def f():\n    return 1\nf()\n"})
	w.vars["PYTHONPATH"] = "site:src"
	w.runAlike("python3 -c 'import pkg.a, sys; print(sys.gettrace() is None)'")
	w.wantMarked()

	w.run("python3 -m venv --without-pip .venv")
	w.prepare()
	w.run("env -i PYTHONPATH=src .venv/bin/python -c 'import pkg.a'")
	w.wantMarked()

	w.prepare()
	sites, err := filepath.Glob(w.at.Work + "/.venv/lib/*/site-packages")
	w.check(err)
	w.check(os.CopyFS(sites[0], os.DirFS(w.at.Work+"/src")))
	w.run(".venv/bin/python -I -c 'import pkg.a'")
	w.wantMarked()
}

func TestPythonCreditsOnlyTheChangedFile(t *testing.T) {
	t.Parallel()
	w := newTwin(t, files{"v1/pkg/a.py": "x = 1\n", "b.py": "y = 1\n"}, files{"v2/pkg/a.py": "x = 1\n", "b.py": "y = 2\n"})
	w.run("python3 v1/pkg/a.py")
	w.run(`python3 -c 'exec(compile("z = 0", "b.py", "exec"))'`)
	w.repo.Git("checkout", "-q", "HEAD^")
	w.run("python3 b.py")
	w.wantNothingRan()
}

func TestPythonDeletionNeedsItsFunctionCalled(t *testing.T) {
	t.Parallel()
	w := newTwin(t, files{"a.py": "def f():\n    'Doc.'\n    x = 1\n    y = 2\n"}, files{"a.py": "def f():\n    'Doc.'\n    x = 1\n"})
	w.run("python3 -c 'import a'")
	w.wantNothingRan()
	w.runAlike("python3 -c 'import a; print(a.f(), a.f.__doc__)'")
	w.wantMarked()
}
