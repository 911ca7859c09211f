package review

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"certus/engine/change"
	"certus/engine/change/changetest"
	"certus/engine/record"
)

type files = changetest.Files

func review(t *testing.T, base, head files) []record.Finding {
	t.Helper()
	return Review(changetest.Diff(t, base, head, change.Options{}))
}

// expect checks the findings, each written as "rule path:line".
func expect(t *testing.T, findings []record.Finding, want ...string) {
	t.Helper()
	var got []string
	for _, f := range findings {
		got = append(got, fmt.Sprintf("%s %s:%d", f.Rule, f.Path, f.Line))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// The made-up credentials are joined here so that no scanner stops at this file.
var (
	token   = "ghp_" + "Zq8Lw2Rk5Tn9Vb3Xc7Md1Hf4Jg6Ps0YaEuWo"
	generic = `api_key = "` + "k9Zr2Lq7Vx4Tn8Wb" + `3Md6Hf1Jg5"` + "\n"
)

func TestSecrets(t *testing.T) {
	key := "-----BEGIN RSA " + "PRIVATE KEY-----\n" + strings.Repeat("MIIEow9Zr2Lq7Vx4Tn8Wb3Md6Hf1Jg5Ps0YaEuWoKc\n", 40) + "-----END RSA PRIVATE KEY-----\n"
	findings := review(t, files{"a.py": "a\nb\nc\n", "old.py": "t = '" + token + "'\n"}, files{
		"a.py":            "new\na\nb\nt = '" + token + "'\nc\n",
		"old.py":          "renamed = '" + token + "'\n",
		"allowed.py":      "t = '" + token + "' # gitleaks:allow\n",
		"first.py":        generic,
		"tests/test_a.py": generic + "t = '" + token + "'\n",
		"across.txt":      strings.Repeat("filler.\n", window/8-10) + key,
		"go.sum":          token,
	})
	expect(t, findings, "secret a.py:4", fmt.Sprint("secret across.txt:", window/8-9), "secret first.py:1", "secret tests/test_a.py:2")
	if text := fmt.Sprint(findings); strings.Contains(text, token[4:12]) || strings.Contains(text, "k9Zr") {
		t.Errorf("a finding repeats the secret: %s", text)
	}
}

func TestMarkersAndHiddenCharacters(t *testing.T) {
	conflict := "<<<<<<< HEAD\r\na\r\n=======\r\nb\r\n>>>>>>> topic\r\n"
	expect(t, review(t, files{"old.txt": conflict + "\u202e\n"}, files{
		"a.txt":          "x\n" + conflict + ">>>>>>> stray\n",
		"old.txt":        conflict + "\u202e\nmore\n",
		"guide.md":       "Title\n=======\n```\n" + conflict + "```\n",
		"b.js":           "// שלום\u200f\nif (a /*\u202e \u2066*/) {}\n",
		"locale/he.json": "\u202b",
	}), "conflict-marker a.txt:2", "conflict-marker a.txt:7", "hidden-character b.js:2")
}

func TestSkippedAndFocusedTests(t *testing.T) {
	expect(t, review(t, files{"moved.test.js": "it.skip('slow', () => {\n})\n"}, files{
		"moved.test.js": "describe('all', () => {\n  it.skip('slow', () => {\n  })\n})\n",
		"a.test.js":     "it.only('a', f)\nxit('b', f)\ntest('c', { skip: true }, f)\ntest('d', { skip: isWindows }, f)\n// it.only('e', f)\nfit(model)\n",
		"a_test.go":     "package a\nfunc TestA(t *testing.T) {\n\tif short {\n\t\tt.Skip()\n\t}\n\tt.Skip(\"later\")\n}\n",
		"test_a.py":     "@pytest.mark.skipif(WIN)\n@pytest.mark.skip\ndef test_a(): pass\n",
		"product.js":    "it.only('a', f)\n",
	}), "test-focused a.test.js:1", "test-skipped a.test.js:2", "test-skipped a.test.js:3", "test-skipped a_test.go:6", "test-skipped test_a.py:2")
}

func pytest(name string, body ...string) string {
	return "def test_" + name + "():\n    " + strings.Join(body, "\n    ") + "\n\n"
}

func TestDeletedTests(t *testing.T) {
	kept, moved := pytest("kept", "assert a()"), pytest("moved", "assert b()")
	findings := review(t, files{
		"test_a.py": kept + pytest("gone", "assert c()") + moved + pytest("old_name", "x = d()", "assert x"),
		"b_test.go": "package b\nfunc TestB(t *testing.T) {\n\tverify(t)\n}\n",
	}, files{
		"test_a.py": "import a\n" + kept + pytest("new_name", "x = d()", "assert x"),
		"test_c.py": moved,
		"b_test.go": changetest.Deleted,
	})
	expect(t, findings, "test-deleted b_test.go:1", "test-deleted test_a.py:5")
	if got := findings[1].Message; !strings.HasSuffix(got, `: "test_gone".`) {
		t.Error(got)
	}
}

func TestTestsMergedIntoATableAreNotDeleted(t *testing.T) {
	expect(t, review(t,
		files{"test_a.py": pytest("red", `assert paint("red").dry`) + pytest("blue", `assert paint("blue").dry`)},
		files{"test_a.py": pytest("all", `for colour in "red", "blue":`, "    assert paint(colour).dry")},
	))
}

func TestATestFoldedIntoAnotherIsNotDeleted(t *testing.T) {
	expect(t, review(t,
		files{"test_a.py": pytest("equal", "assert x == y") + pytest("hash", "assert hash(one(1)) == hash(two(2))")},
		files{"test_a.py": pytest("equal", "assert x == y", "assert hash(x) == hash(y)")},
	))
}

func TestRemovedAssertions(t *testing.T) {
	expect(t, review(t, files{
		"test_a.py": pytest("weakened", "x = f()", "assert x", "assert x.ok") + pytest("rewritten", "assert g() == 1", "assert g() < 2") +
			pytest("split", "assert h()", "assert i()"),
		"a.test.js": "it('a', () => {\n  run()\n  expect(a).toBe(1)\n})\n",
	}, files{
		"test_a.py": pytest("weakened", "x = f()", "assert x") + pytest("rewritten", "check(g)") +
			pytest("split", "assert h()") + pytest("split_off", "assert i()"),
		"a.test.js": "it('a', () => {\n  run()\n  // expect(a).toBe(1)\n})\n",
	}), "assertion-removed a.test.js:3", "assertion-removed test_a.py:4")
}

func TestAssertionsThatSwapValuesAreNotRemoved(t *testing.T) {
	expect(t, review(t,
		files{"test_a.py": pytest("a", "a()", "assert status == 403") + pytest("b", "b()", "assert status == 429")},
		files{"test_a.py": pytest("a", "a()", "assert status == 429") + pytest("b", "b()", "assert other(status)")},
	))
}

func TestDestructiveMigrations(t *testing.T) {
	expect(t, review(t, files{"migrations/0.sql": "DROP TABLE old;\n"}, files{
		"migrations/0.sql":      "BEGIN;\n  DROP TABLE old;\n",
		"migrations/1.sql":      "-- +goose Up\n-- drop table a\nalter table a drop column b;\nDELETE FROM a WHERE x;\n-- +goose Down\nDROP TABLE c;\n",
		"migrations/2.down.sql": "DROP TABLE a;\n",
		"migrations/3.sql":      "DROP TABLE \"a\";\nALTER TABLE new_a RENAME TO \"a\";\n",
		"migrations/4.py":       "def upgrade():\n    op.drop_column('a', 'b')\ndef downgrade():\n    op.drop_table('c')\n",
		"migrations/5.py":       "migrations.RunSQL(\n  sql='select 1',\n  reverse_sql=[\n    'DROP TABLE a']),\nmigrations.RemoveField(\n",
		"migrations/6.js":       "exports.up = k => k.schema.createTable('a')\nexports.down = k => k.schema.dropTable('a')\n",
		"seed.sql":              "DROP TABLE a;\n",
	}), "destructive-migration migrations/1.sql:3", "destructive-migration migrations/4.py:2", "destructive-migration migrations/5.py:5")
}

func TestStaleLocks(t *testing.T) {
	base, head := files{}, files{}
	edit := func(manifest, before, after, lock, locked string) {
		base[manifest], head[manifest], base[lock] = before, after, locked
	}
	edit("a/package.json", `{"dependencies": {"x": "1"}}`, `{"dependencies": {"x": "2"}}`, "a/yarn.lock", "")
	edit("b/package.json", `{"dependencies": {"x": "1"}}`, `{"version": "2", "dependencies": {"x": "1"}}`, "b/yarn.lock", "")
	edit("c/package.json", `{}`, `{"dependencies": {"x": "3"}}`, "c/yarn.lock", "")
	head["c/yarn.lock"] = "updated"
	edit("d/member/package.json", `{ }`, `{"dependencies": {"x": "4"}}`, "d/package-lock.json", `"member": {}`)
	edit("d/example/package.json", `{  }`, `{"dependencies": {"x": "5"}}`, "d/package-lock.json", `"member": {}`)
	edit("e/pyproject.toml", "[project]\ndependencies = ['a', 'b>1']", "[project]\ndependencies = ['b > 1', 'a']", "e/uv.lock", "")
	edit("f/pyproject.toml", "[dependency-groups]\nt = ['a']", "[dependency-groups]\nt = ['a', 'b']", "f/uv.lock", "")
	edit("g/go.mod", "module g\n", "module g\nrequire x.org/a v1.0.0\n", "g/go.sum", "x.org/a v1.0.0/go.mod h1:=\n")
	edit("h/go.mod", "module h\n", "module h\nrequire x.org/a v1.1.0\n", "h/go.sum", "x.org/a v1.0.0/go.mod h1:=\n")
	edit("i/Cargo.toml", "[dependencies]\na = '1'", "[dependencies]\na = '1.1'", "i/Cargo.lock", "")
	edit("j/Gemfile", "gem 'a'\n", "gem 'a', '~> 2'\n", "j/Gemfile.lock", "")
	expect(t, review(t, base, head), "stale-lock a/package.json:1", "stale-lock d/member/package.json:1",
		"stale-lock f/pyproject.toml:2", "stale-lock h/go.mod:2", "stale-lock j/Gemfile:1")
}

func TestEditsToCertusFiles(t *testing.T) {
	expect(t, review(t,
		files{".certus/policy.yaml": "a: 1\nb: 2\n", ".certus/claims/old.yaml": "old"},
		files{".certus/policy.yaml": "a: 1\nb: 3\n", ".certus/claims/old.yaml": changetest.Deleted, ".certus/claims/new.yaml": "fresh"},
	), "certus-edited .certus/claims/old.yaml:1", "certus-edited .certus/policy.yaml:2")
}

func TestLimitsAreReported(t *testing.T) {
	findings := review(t, files{"a": ""}, files{"big.txt": strings.Repeat("x", MaxFileBytes+1), "many.txt": strings.Repeat("\u202e\n", 500)})
	expect(t, findings[:2], "review-incomplete big.txt:1", "hidden-character many.txt:1")
	if len(findings) != 1+MaxPerRule || !strings.HasSuffix(findings[MaxPerRule].Message, "left out.") {
		t.Errorf("%d findings, the last %v", len(findings), findings[len(findings)-1])
	}
}
