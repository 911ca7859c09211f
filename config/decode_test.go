package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func sample(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// refusal is a file and the start of each "line: message" that it must draw.
type refusal struct{ text, want string }

func checkRefusals(t *testing.T, parse func([]byte) error, cases []refusal) {
	t.Helper()
	for _, c := range cases {
		problems, _ := errors.AsType[Problems](parse([]byte(c.text)))
		want := strings.Split(c.want, "\n")
		same := len(problems) == len(want)
		for i := 0; same && i < len(want); i++ {
			same = strings.HasPrefix(problems[i].String(), "f:"+want[i])
		}
		if !same {
			t.Errorf("%.300s\n got: %v\nwant: %s", c.text, problems, c.want)
		}
	}
}

func parseEnv(data []byte) error    { _, err := ParseEnv("f", data); return err }
func parseClaim(data []byte) error  { _, err := ParseClaim("f", data); return err }
func parsePolicy(data []byte) error { _, err := ParsePolicy(nil, "f", data); return err }

const anImage = "image: {debian: trixie}\n"

func TestMalformedFilesAreRefusedOnTheirLine(t *testing.T) {
	bomb := "x-0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	checkRefusals(t, parseEnv, []refusal{
		{"", `1: the key "image" is required`},
		{"- a", "1: expected a mapping, not a list"},
		{anImage + "build:\n\t- make\n", "3: invalid YAML: the line is indented with a tab"},
		{"```yaml\n" + anImage, "1: invalid YAML: remove this Markdown fence"},
		{"image:\u00a0x\nbuild: a", "1: invalid YAML: a no-break space"},
		{anImage + "build: [x ${a.b}]", "2: invalid YAML: did not find expected ',' or ']'; inside [ ] or { }, quote"},
		{anImage + "env:\n  A: b: c\n", "3: invalid YAML"},
		{anImage + "# a\n# b\nbuild: [make\n", "4: invalid YAML"},
		{anImage + "\nbuild: *missing\n", "3: invalid YAML: unknown anchor"},
		{anImage + "services:\n  a:\n    run: x\n  b:\n    run: y\n   port: 1\n", "7: invalid YAML"},
		{anImage + "# caf\xe9\n", "2: the text is not UTF-8"},
		{anImage + "build: \x1b[2J\n", "2: YAML allows no control characters"},
		{anImage + "---\n" + anImage, "2: a second YAML document"},
		{anImage + anImage, `2: the key "image" is repeated; it first appears on line 1`},
		{anImage + "build: !sh make", `2: the YAML tag "!sh" is not supported`},
		{anImage + "build: ! test -f x", `2: a lone ! is a YAML tag`},
		{anImage + "build:\n  - echo a: b", `3: build[0]: YAML reads this as a mapping`},
		{anImage + "build:\n  - make\n  -\n", "4: build[1]: the item is empty"},
		{anImage + "env: {<<: 3}", `2: << merges mappings, not "3"`},
		{anImage + "version: 2", `2: version: this Certus reads version 1, not "2"`},
		{anImage + "\"a\\nb\\e\": 1", `2: unknown key "a\nb\x1b"`},
		{strings.Repeat("#", MaxFileSize+1), "1: the file is larger than the limit"},
		{"a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "1: values nest deeper"},
		{"a: &a [*a]", "1: values nest deeper"},
		{bomb, "1: with its aliases expanded"},
		{"a: &a " + strings.Repeat("x", 1<<19) + "\nb: [" + strings.Repeat("*a,", 9) + "]", "1: with its aliases expanded"},
	})
}

func TestProblemsAreCapped(t *testing.T) {
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&text, "key%d: 1\n", i)
	}
	problems, _ := errors.AsType[Problems](parseEnv([]byte(text.String())))
	if len(problems) != MaxProblems+1 || problems[MaxProblems].Message != "stopped after 100 problems" {
		t.Errorf("%d problems, the last %v", len(problems), problems[len(problems)-1])
	}
}

func TestEditorsDoNotChangeTheMeaning(t *testing.T) {
	text := string(sample(t, "env.yaml")) + "build: |\n  a\n  b\n"
	text = strings.Replace(text, "build: [make]\n", "", 1)
	want, err := ParseEnv("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	for name, variant := range map[string]string{
		"CRLF":         strings.ReplaceAll(text, "\n", "\r\n"),
		"BOM":          "\ufeff" + text,
		"end marker":   text + "...\n",
		"empty second": text + "---\n",
	} {
		got, err := ParseEnv("f", []byte(variant))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestOwnKeysThenEarlierMergesWin(t *testing.T) {
	env, err := ParseEnv("f", []byte(anImage+`
x-one: &one {A: one, B: one}
x-two: &two {B: two, C: two}
services:
  web: {run: x, env: {A: own, <<: [*one, *two]}}`))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]string{"A": "own", "B": "one", "C": "two"}, env.Services["web"].Env); diff != "" {
		t.Error(diff)
	}
}

func TestVariablesKeepTheirSpelling(t *testing.T) {
	for _, value := range []string{"1.10", "007", "0x1F", "True", "no", "1e3", "2024-01-02", "12:30", "null", ""} {
		env, err := ParseEnv("f", []byte(anImage+"env:\n  A: "+value+"\nservices:\n  s:\n    run: x\n    env:\n      A: "+value))
		if err != nil || env.Env["A"].Value != value || env.Services["s"].Env["A"] != value {
			t.Errorf("%q: %+v, %v", value, env, err)
		}
	}
}

func TestJSONValuesAreExact(t *testing.T) {
	for text, want := range map[string]string{
		"null":                               "null",
		"~":                                  "null",
		"False":                              "false",
		"no":                                 `"no"`,
		`"12"`:                               `"12"`,
		"!!str 12":                           `"12"`,
		"9007199254740993":                   "9007199254740993",
		"123456789012345678901234567890.100": "123456789012345678901234567890.100",
		"1e400":                              "1e400",
		"-.5":                                "-0.5",
		"+5.":                                "5",
		"0xff":                               "255",
		"2024-01-02":                         `"2024-01-02"`,
		"{z: [1, {}], 2: <b>}":               `{"z":[1,{}],"2":"<b>"}`,
	} {
		var got struct {
			V json.RawMessage `json:"v"`
		}
		if err := Decode("f", []byte("v: "+text), &got); err != nil || string(got.V) != want {
			t.Errorf("%s: got %s, %v; want %s", text, got.V, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, name := range []string{"env.yaml", "claim.yaml", "policy.yaml"} {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		env, envErr := ParseEnv("f", data)
		claim, claimErr := ParseClaim("f", data)
		policy, policyErr := ParsePolicy(nil, "f", data)
		for _, err := range []error{envErr, claimErr, policyErr} {
			problems, ok := errors.AsType[Problems](err)
			if err != nil && !ok {
				t.Fatalf("%T is not Problems", err)
			}
			for _, p := range problems {
				if p.Line < 1 || p.Line > len(data)+1 || strings.ContainsAny(p.Message, "\n\r\x1b") {
					t.Fatalf("unfit to show: %q", p)
				}
			}
		}
		if _, err := json.Marshal([]any{env, claim, policy}); err != nil {
			t.Fatalf("accepted what cannot be stored: %v", err)
		}
		if env != nil && len(env.StartOrder()) != len(env.Services) {
			t.Fatalf("start order %v loses a service", env.StartOrder())
		}
	})
}
