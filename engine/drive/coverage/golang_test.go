package coverage

import (
	"strings"
	"testing"
)

func goShop(t *testing.T) *twin {
	return newTwin(t, files{
		"my api/go.mod":  "module example.com/shop\n\ngo 1.19\n",
		"my api/shop.go": "package shop\n\nfunc Run() error { return nil }\n",
	}, files{
		"my api/shop.go": fixture(t, "statements.go.txt"),
		"my api/cmd/main.go": `package main

import (
	"time"

	"example.com/shop"
)

func main() {
	time.Sleep(func() time.Duration { defer println(shop.Run().Error()); return time.Minute }())
	println("late") // MISS
}
`,
	})
}

func TestGoServerKilled(t *testing.T) {
	t.Parallel()
	w := goShop(t)
	w.run("cd 'my api' && GOFLAGS=-mod=mod go build -o ../server cmd/main.go")
	w.killWhenReady("env -i ./server 2>&1")
	w.wantMarked()
	if status := w.repo.Git("status", "--porcelain"); status != "?? server" {
		t.Errorf("the checkout changed: %s", status)
	}
}

func TestGoTests(t *testing.T) {
	t.Parallel()
	w := newTwin(t, files{
		"go.mod":       "module example.com/shop\n\ngo 1.19\n",
		"shop.go":      "package shop\n\nfunc Run() error { return nil }\n",
		"shop_test.go": "package shop\n\nimport \"testing\"\n\nfunc TestRun(t *testing.T) { t.Log(Run()) }\n",
	}, files{"shop.go": strings.ReplaceAll(fixture(t, "statements.go.txt"), "\n", "\r\n")})
	w.runAlike("go list ./...")
	for _, script := range []string{"go test -count=1 ./...", "go test -count=1 -cover ./..."} {
		w.prepare()
		w.run(script)
		w.wantMarked()
	}
	if plan := w.run("go test -n . 2>&1"); strings.Contains(plan, " -p testing ") {
		t.Error("the standard library would be compiled again")
	}

	w.repo.Git("checkout", "-q", "HEAD^")
	w.prepare()
	if out := w.run("go test -v ."); !strings.Contains(out, "<nil>") {
		t.Errorf("BASE did not run its own code:\n%s", out)
	}
	w.wantNothingRan()
}

func TestGoOutsideAModuleIsUnmeasured(t *testing.T) {
	t.Parallel()
	w := newTwin(t, nil, files{"a.go": "package main\n\nfunc main() {}\n"})
	w.run("go run a.go")
	if why := w.coverage().Unmeasured["a.go"]; !strings.Contains(why, "go.mod") {
		t.Errorf("unmeasured: %q", why)
	}
}
