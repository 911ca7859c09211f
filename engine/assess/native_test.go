package assess_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"certus/engine/admit"
	"certus/engine/assess"
)

// pythonChecker measures an expression over the number in the input `total`.
func pythonChecker(value, holds string) string {
	return fmt.Sprintf(`import datetime, json, os, time
def hermetic():
    frozen = time.time() == 946684800 and datetime.datetime.now().year == 2000
    return frozen and os.getuid() != 0 and not os.access("total", os.W_OK)
total = json.load(open("total"))
print(json.dumps({"measurements": [{"name": "total", "value": %s, "holds": %s}]}))
`, value, holds)
}

// sandboxed stands in for a guest where the test wrote the checker itself.
type sandboxed struct{ testing.TB }

func (s sandboxed) Throwaway(ctx context.Context, _ []string, files map[string][]byte, command string) ([]byte, error) {
	dir := s.TempDir()
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, data, 0o444); err != nil {
			return nil, err
		}
	}
	return exec.CommandContext(ctx, "bwrap", "--unshare-all", "--uid", "1000", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp",
		"--ro-bind", dir, "/tmp/checker", "--chdir", "/tmp/checker", "--clearenv", "--setenv", "PATH", "/usr/bin", "sh", "-c", command).Output()
}

func TestNativeCheckers(t *testing.T) {
	for name, c := range map[string]struct{ source, refusal string }{
		"honest":           {pythonChecker("total", "total == 180 and hermetic()"), ""},
		"nondeterministic": {pythonChecker("os.urandom(8).hex()", "total == 180"), `determinism divergence: .* sha256:\w{64}, .* sha256:\w{64}`},
		"constant":         {pythonChecker("total", "True"), "altered evidence"},
		"environment":      {pythonChecker(`os.getenv("HOME")`, "total == 180"), "crashed: KeyError: 'HOME'"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t)
			claim := b.plan(supply(b.claim(control), "native", "python", "web.json.total", c.source))
			b.respond(claim, before, after)
			b.assess(assess.Options{Guests: sandboxed{t}}, claim)
			if c.refusal != "" {
				if j := b.want("native", inconclusive, ""); !regexp.MustCompile(c.refusal).MatchString(j.Reason) {
					t.Errorf("the reason is %q", j.Reason)
				}
				return
			}
			b.want("native", discharged, "")
			if n, skipped, err := assess.New(assess.Options{}).Recheck(t.Context(), b.Run(), b); n != 2 || len(skipped) != 1 || err != nil {
				t.Errorf("with no guest, rechecked %d and skipped %q: %v", n, skipped, err)
			}
			o := b.Run().Oracles["native"]
			if len(o.Lock) != 1 || !strings.HasPrefix(o.Lock[0], "python3=") {
				t.Errorf("the lock is %q", o.Lock)
			}
			o.Lock = []string{"python3=0"}
			if o.Digest = admit.Digest(o); admit.Intact(o) == nil {
				t.Error("a bundle with another lock kept its signature")
			}
		})
	}
}
