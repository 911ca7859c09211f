package config

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParsePath(t *testing.T) {
	got, err := ParsePath(`a.x-y[10]["b.\"c"]['d e'].größe`)
	want := Path{"a", []Part{{Key: "x-y"}, {Index: 10, IsIndex: true}, {Key: `b."c`}, {Key: "d e"}, {Key: "größe"}}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for _, text := range []string{"", ".a", "a.", "a b", "a[", "a[-1]", "a[x]", "a[0]b", "a[99999999999]", `a["\q"]`} {
		if path, err := ParsePath(text); err == nil {
			t.Errorf("%q was read as %+v", text, path)
		}
	}
}

func FuzzPathRoundTrip(f *testing.F) {
	f.Add(`a.b[0]["c.d"]['']`)
	f.Fuzz(func(t *testing.T, text string) {
		path, err := ParsePath(text)
		if err != nil {
			return
		}
		again, err := ParsePath(path.String())
		if diff := cmp.Diff(path, again); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestExpand(t *testing.T) {
	errUnknown := errors.New("unknown")
	resolve := func(ref string) (string, error) {
		if ref == "a.b[0]" {
			return "${x.y}", nil
		}
		return "", errUnknown
	}
	for text, want := range map[string]string{
		"<${a.b[0]}${a.b[0]}>":    "<${x.y}${x.y}>",
		"$${a.b} $$ $1":           "${a.b} $$ $1",
		"${HOME} ${f%.*} ${v:-.}": "${HOME} ${f%.*} ${v:-.}",
		"${EXT-.txt}":             "${EXT-.txt}",
	} {
		if got, err := Expand(text, resolve); err != nil || got != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	if _, err := Expand("${x.y}", resolve); !errors.Is(err, errUnknown) {
		t.Errorf("the resolver's error became %v", err)
	}
	if _, err := Expand("${a.b[0]", resolve); err == nil {
		t.Error("an unclosed reference was accepted")
	}
}

func TestSoleReference(t *testing.T) {
	for text, want := range map[string]string{"${a.b}": "a.b", "${a.b} ": "", "${a.b}${a.b}": "", "$${": "", "${a.b": "", "${A}": ""} {
		if got, ok := SoleReference(text); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %t", text, got, ok)
		}
	}
}
