//go:build long

package e2e_test

import (
	"testing"

	"certus/config"
)

func TestVerifyBootsAGuestForANativeChecker(t *testing.T) {
	const checker = `import json, socket
try:
    socket.socket()
except PermissionError:
    total = json.load(open("total"))
    print(json.dumps({"measurements": [{"name": "total", "value": total, "holds": total == 180}]}))
`
	data := t.TempDir()
	run := proveDiscount(t, data, "python", checker, "")
	run.wantExit(t, 0)
	v := run.verdict(t)
	wantRungs(t, v, config.RungNative)
	if r := invoke(t, data, "verify", v.Run, "--json").report(t); r.Readings != 0 || len(r.NotReexecuted) != 1 {
		t.Errorf("with no guests, verify reported %+v", r)
	}
	if r := invoke(t, data, "verify", v.Run, "--json", "--guests", "--allow-emulation").report(t); r.Readings != 2 || len(r.NotReexecuted) != 0 {
		t.Errorf("with guests, verify reported %+v", r)
	}
}
