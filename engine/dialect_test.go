package engine_test

import (
	"fmt"
	"strings"
)

// dialect spells the parts of a composed pull request in one language.
type dialect struct {
	runner, source string
	testFile       func(topic string) string
	sourceOf       func(functions ...string) string
	testsOf        func(imports string, tests ...string) string

	// The source. A flaky stamp counts its runs on each twin in the folder $RUNS.
	fees                                         map[string]string
	trims, keeps, steadyStamp, flakyStamp, waive string

	// The tests.
	declare                               func(name, body string, randomID bool) string
	equal, contains                       func(got, want string) string
	fee, quote                            func(string) string
	label, stamp, waived, readSource, yes string
	skip, mock, importWaive               string
}

func format(layout string) func(string) string {
	return func(a string) string { return fmt.Sprintf(layout, a) }
}

func format2(layout string) func(a, b string) string {
	return func(a, b string) string { return fmt.Sprintf(layout, a, b) }
}

// fees spells each version of the fee. Those with a cap name it, for a mock to replace.
func fees(function, limit, least string) map[string]string {
	capped := func(at int) string { return fmt.Sprintf(limit, at) + fmt.Sprintf(function, least+"(days*2, Most)") }
	return map[string]string{"old": fmt.Sprintf(function, "days*2"), "idle": fmt.Sprintf(function, "2*days"), "right": capped(50), "wrong": capped(500)}
}

var pythonDialect = dialect{
	runner: "pytest", source: "loans.py", testFile: format("tests/test_%s.py"),
	sourceOf: func(functions ...string) string { return "import os\n" + strings.Join(functions, "") },
	testsOf: func(imports string, tests ...string) string {
		return "import uuid\nimport pytest\nimport loans\n" + imports + strings.Join(tests, "")
	},
	fees:  fees("def fee(days):\n    return %s\n", "Most = %d\n", "min"),
	trims: "def label(name):\n    return name.strip()\n", keeps: "def label(name):\n    return name\n",
	steadyStamp: "def stamp():\n    return True\n", waive: "def waive(fee):\n    return fee // 2\n",
	flakyStamp: "def stamp():\n    runs = open(os.environ['RUNS'] + '/' + open('.git/HEAD').read().strip(), 'ab', 0)\n" +
		"    runs.write(b'.')\n    return (runs.tell() - 1) % PERIOD != PHASE\n",
	declare: func(name, body string, randomID bool) string {
		if randomID {
			return "@pytest.mark.parametrize('card', [uuid.uuid4().hex])\ndef test_" + name + "(card):\n" + body
		}
		return "def test_" + name + "():\n" + body
	},
	equal: format2("    assert %s == %s\n"), contains: format2("    assert %[2]s in %[1]s\n"), fee: format("loans.fee(%s)"), quote: format("'%s'"),
	label: "loans.label(' ada ')", stamp: "loans.stamp()", waived: "waive(10)", readSource: "open('loans.py').read()", yes: "True",
	skip: "    pytest.skip()\n", importWaive: "from loans import waive\n",
	mock: "    from unittest import mock\n    with mock.patch('loans.Most', 50):\n        assert loans.Most == 50\n",
}

var nodeDialect = dialect{
	runner: "node", source: "loans.mjs", testFile: format("%s.test.mjs"),
	sourceOf: func(functions ...string) string { return "import fs from 'node:fs';\n" + strings.Join(functions, "") },
	testsOf: func(imports string, tests ...string) string {
		return "import assert from 'node:assert';\nimport fs from 'node:fs';\nimport test from 'node:test';\nimport * as loans from './loans.mjs';\n" + imports + strings.Join(tests, "")
	},
	fees:  fees("export function fee(days) {\n  return %s;\n}\n", "export const Most = %d;\n", "Math.min"),
	trims: "export function label(name) {\n  return name.trim();\n}\n", keeps: "export function label(name) {\n  return String(name);\n}\n",
	steadyStamp: "export function stamp() {\n  return true;\n}\n", waive: "export function waive(fee) {\n  return fee / 2;\n}\n",
	flakyStamp: "export function stamp() {\n  const runs = process.env.RUNS + '/' + fs.readFileSync('.git/HEAD', 'utf8').trim();\n" +
		"  fs.appendFileSync(runs, '.');\n  return (fs.statSync(runs).size - 1) % PERIOD !== PHASE;\n}\n",
	declare: func(name, body string, randomID bool) string {
		if randomID {
			name += " ${crypto.randomUUID()}"
		}
		return "test(`" + name + "`, (t) => {\n" + body + "});\n"
	},
	equal: format2("  assert.equal(%s, %s);\n"), contains: format2("  assert.ok(%s.includes(%s));\n"), fee: format("loans.fee(%s)"), quote: format("'%s'"),
	label: "loans.label(' ada ')", stamp: "loans.stamp()", waived: "waive(10)", readSource: "fs.readFileSync('loans.mjs', 'utf8')", yes: "true",
	skip: "  return t.skip();\n", importWaive: "import { waive } from './loans.mjs';\n",
	mock: "  const fake = { ...loans, fee: t.mock.fn(() => loans.Most && 50) };\n  assert.equal(fake.fee(100), 50);\n",
}

var goDialect = dialect{
	runner: "go", source: "loans.go", testFile: format("%s_test.go"),
	sourceOf: func(functions ...string) string { return goFile(strings.Join(functions, "")) },
	testsOf:  func(_ string, tests ...string) string { return goFile(strings.Join(tests, "")) },
	fees:     fees("func Fee(days int) int {\n\treturn %s\n}\n", "var Most = %d\n", "min"),
	trims:    "func Label(name string) string {\n\treturn strings.TrimSpace(name)\n}\n", keeps: "func Label(name string) string {\n\treturn name\n}\n",
	steadyStamp: "func Stamp() bool {\n\treturn true\n}\n", waive: "func Waive(fee int) int {\n\treturn fee / 2\n}\n",
	flakyStamp: "func Stamp() bool {\n\thead, _ := os.ReadFile(\".git/HEAD\")\n\tname := os.Getenv(\"RUNS\") + \"/\" + string(head)\n\truns, _ := os.ReadFile(name)\n" +
		"\tos.WriteFile(name, append(runs, '.'), 0o644)\n\treturn len(runs)%PERIOD != PHASE\n}\n",
	declare: func(name, body string, randomID bool) string {
		if randomID {
			body = "\tt.Run(time.Now().Format(time.RFC3339Nano), func(t *testing.T) {\n" + body + "\t})\n"
		}
		return "func Test" + name + "(t *testing.T) {\n" + body + "}\n"
	},
	equal: format2("\tif %s != %s {\n\t\tt.Fail()\n\t}\n"), contains: format2("\tif !strings.Contains(%s, %s) {\n\t\tt.Fail()\n\t}\n"), fee: format("Fee(%s)"), quote: format("%q"),
	label: `Label(" ada ")`, stamp: "Stamp()", waived: "Waive(10)", yes: "true", skip: "\tt.Skip()\n",
	readSource: `func() string { text, _ := os.ReadFile("loans.go"); return string(text) }()`,
	mock:       "\tdefer func(was int) { Most = was }(Most)\n\tif Most = 50; Most != 50 {\n\t\tt.Fail()\n\t}\n",
}

// goFile imports exactly the packages that the code uses.
func goFile(code string) string {
	head := "package loans\n"
	for _, name := range []string{"os", "strings", "testing", "time"} {
		if strings.Contains(code, name+".") {
			head += fmt.Sprintf("import %q\n", name)
		}
	}
	return head + code
}
