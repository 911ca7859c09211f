package egress

import (
	"net/netip"
	"slices"
	"testing"
)

func TestAllowsAddress(t *testing.T) {
	listed := Policy{Private: []string{"10.1.0.0/16", "127.0.0.1"}}
	for address, want := range map[string][2]bool{
		"198.51.100.7": {true, true}, "2001:db8::1": {true, true},
		"10.1.2.3": {false, true}, "127.0.0.1": {false, true}, "::ffff:127.0.0.1": {false, true},
		"10.2.0.1": {}, "127.0.0.2": {}, "172.16.0.1": {}, "192.168.1.1": {}, "169.254.0.1": {}, "100.64.0.1": {},
		"0.0.0.0": {}, "0.1.2.3": {}, "224.0.0.1": {}, "255.255.255.255": {},
		"::": {}, "::1": {}, "fe80::1%eth0": {}, "fd00::1": {}, "64:ff9b::a00:1": {}, "2002:a00:1::": {},
	} {
		addr := netip.MustParseAddr(address)
		if got := [2]bool{Policy{}.AllowsAddress(addr), listed.AllowsAddress(addr)}; got != want {
			t.Errorf("%s: got %v, want %v", address, got, want)
		}
	}
}

func TestAllowsHost(t *testing.T) {
	p := Policy{Allow: []string{"*.example.com", "Git.Example.org:22"}}
	if !p.AllowsHost("a.example.com", 443) || !p.AllowsHost("git.example.org", 22) || !(Policy{}).AllowsHost("any.example", 80) {
		t.Error("an allowed host was refused")
	}
	if p.AllowsHost("a.example.com", 22) || p.AllowsHost("git.example.org", 443) || p.AllowsHost("notexample.com", 443) || (Policy{}).AllowsHost("any.example", 22) {
		t.Error("a forbidden host was allowed")
	}
	if !slices.Equal(p.Ports(), []int{22, 80, 443}) {
		t.Errorf("ports %v", p.Ports())
	}
	for _, bad := range []Policy{{Allow: []string{"host:port"}}, {Private: []string{"intranet"}}} {
		if bad.Check() == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}
