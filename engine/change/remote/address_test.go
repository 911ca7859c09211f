package remote

import (
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	const origin = "http://forge.invalid:8080/team/shop.git"
	for written, want := range map[string]string{
		"../words.git":                              "http://forge.invalid:8080/team/words.git",
		"./../../other/words/":                      "http://forge.invalid:8080/other/words",
		"./words":                                   origin + "/words",
		"git@forge.invalid:team/words.git":          "http://forge.invalid:8080/team/words.git",
		"http://forge.invalid:8080/a/b":             "http://forge.invalid:8080/a/b",
		"other.invalid:team/words":                  "https://other.invalid/team/words",
		"ssh://git@other.invalid:2222/team/words":   "https://other.invalid/team/words",
		"https://me:secret@Other.invalid:443/a/b/":  "https://other.invalid/a/b",
		"https://other.invalid/My%20Project/_git/w": "https://other.invalid/My%20Project/_git/w",
	} {
		if got, err := resolve(trusted(origin), origin, written); err != nil || got.String() != want {
			t.Errorf("%s: got %v, %v, want %s", written, got, err, want)
		}
	}
	for _, written := range []string{
		"", ".", "..", "words", "/srv/words", "~/words", `C:\words`, "file:///srv/words", "file:/srv/words", "ext::helper", "fd::3",
		"-uhelper", "--upload-pack=helper", "ssh://-oOption=x/a", "git@-oOption=x:a", "git://other.invalid/a", "ftp://other.invalid/a",
		"http://other.invalid/a", "http://forge.invalid:8081/a", "http://forge.invalid:8080@other.invalid/a", "https:///a", "https:a",
		"../../../a", "../a/../b", "../%2e%2e/a", "../a?b", "../a#b", "../a\nb", "../..", "https://other.invalid/a/../b",
		"https://other.invalid/a/%2E%2E/b", "https://other.invalid/a/%252e%252e/b", "https://other.invalid/a/..;/b",
		"https://other.invalid/a%0ab", "https://other.invalid/a?b=c", "https://other.invalid/a#b", `https://other.invalid/a\b`,
	} {
		if got, err := resolve(trusted(origin), origin, written); err == nil {
			t.Errorf("%q became %s", written, got)
		}
	}
	if got, err := resolve(trusted("/srv/shop"), "", "../words"); err == nil {
		t.Errorf("beside a local origin: %s", got)
	}
}

func FuzzResolve(f *testing.F) {
	f.Add("../words.git")
	f.Add("git@other.invalid:a/b")
	f.Add("https://me@[::1]:8/a%20b")
	const origin = "https://forge.invalid/team/shop.git"
	f.Fuzz(func(t *testing.T, written string) {
		u, err := resolve(trusted(origin), origin, written)
		if err == nil && (u.Scheme != "https" || u.User != nil || strings.Contains(u.Path+"/", "/../") || strings.ContainsAny(u.String(), "?# \n")) {
			t.Errorf("%q became %s", written, u)
		}
	})
}
