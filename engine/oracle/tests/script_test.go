package tests_test

import (
	"fmt"
	"strings"
	"testing"
)

const (
	jsBuggy = "exports.add = (a, b) => Math.abs(a) + b;\nexports.neg = (a) => -a;\n"
	jsFixed = "exports.add = (a, b) => a + b;\nexports.neg = (a) => -a;\n"
	jsBody  = `const assert = require('node:assert');
const { add, neg } = require('./calc.js');
describe('calc', () => {
  it('negates', () => assert.equal(neg(1), -1));
  it('is broken', () => assert.fail('as ever'));
  // more
});
`
	jsNew    = "it('adds signs', () => assert.equal(add(-1, 1), 0));"
	jsProved = "refuted B calc.test.js > calc > adds signs | satisfied B"
)

func with(text, more string) string { return strings.Replace(text, "// more", more, 1) }

func TestNode(t *testing.T) {
	const header = "const { describe, it, before } = require('node:test');\n"
	old := header + jsBody
	many := files{}
	for i := range 500 {
		many[fmt.Sprintf("%s/%d.test.ts", strings.Repeat("long", 50), i)] = ""
	}
	play(t, "node", files{"calc.js": jsBuggy, "calc.test.js": old}, []scenario{{
		name: "more files than one argument can name", guards: "all", suite: `{runner: node, run: "sh -c 'echo $# arguments >&2' sh"}`,
		base: many, head: files{"calc.js": jsFixed},
		want: readings{"existing-tests": "inconclusive …: 506 arguments) | inconclusive …"},
	}, {
		name: "a fix beside a test that fails on both", guards: "all",
		head:     files{"calc.js": jsFixed, "calc.test.js": with(old, jsNew)},
		want:     readings{"tests": jsProved, "existing-tests": "satisfied B | satisfied B"},
		findings: []string{"test-already-failing calc.test.js calc.test.js > calc > is broken…as ever"},
	}, {
		name: "a loop's new case without its fix",
		base: files{"calc.test.js": with(old, "for (const n of [1]) { it(`keeps ${n}`, () => assert.equal(add(n, 0), n)); }")},
		head: files{"calc.test.js": with(old, "for (const n of [1, -1]) { it(`keeps ${n}`, () => assert.equal(add(n, 0), n)); }")},
		want: readings{"tests": "refuted B … | refuted B calc.test.js > calc > keeps -1"},
	}, {
		name: "a new export",
		head: files{"mul.mjs": "export const mul = (a, b) => a * b;", "mul.test.mjs": "import test from 'node:test';\nimport { mul } from './mul.mjs';\ntest('multiplies', () => { mul(1, 2); });"},
		want: readings{"tests": "refuted C mul.test.mjs > multiplies | satisfied B"},
	}, {
		name: "a refactor that reaches into a folder named spec",
		base: files{"src/spec/rules.js": "exports.ok = (n) => n > 0;"},
		head: files{
			"calc.js": jsBuggy + "exports.pos = (n) => n > 0;", "src/spec/rules.js": "exports.ok = (n) => require('../../calc.js').pos(n);",
			"calc.test.js": with(old, "it('rules', () => assert(require('./src/spec/rules.js').ok(1)));"),
		},
		want: readings{"tests": "satisfied B | satisfied B"},
	}, {
		name: "a helper beside its tests reaches BASE",
		base: files{"lib/test/help.js": "exports.one = 1;"},
		head: files{"lib/test/help.js": "exports.one = () => 1;", "lib/test/a.test.js": header + "it('is one', () => { require('./help.js').one(); });"},
		want: readings{"tests": "satisfied B | satisfied B"},
	}, {
		name: "a file with no tests",
		head: files{"mul.js": "exports.two = 2;", "mul.test.js": "require('./mul.js');"},
		want: readings{"tests": "inconclusive … | inconclusive the runner reported no tests…"},
	}, {
		name: "a hook fails on BASE",
		head: files{"calc.js": jsFixed, "calc.test.js": with(old, "describe('zero', () => { before(() => assert.equal(add(-1, 1), 0)); it('is', () => {}); });")},
		want: readings{"tests": "refuted C calc.test.js > calc > zero > is | satisfied B"},
	}, {
		name: "BASE exits inside the test",
		base: files{"calc.js": "exports.add = () => process.exit(1);"},
		head: files{"calc.js": jsFixed, "add.test.js": header + "it('adds', () => { require('./calc.js').add(1, 1); });"},
		want: readings{"tests": "inconclusive add.test.js crashed… | satisfied B"},
	}, {
		name: "HEAD exits cleanly half way",
		head: files{"calc.js": jsFixed, "add.test.js": header + "const { add } = require('./calc.js'), assert = require('node:assert');\n" + jsNew +
			"it('quits', () => new Promise(() => setTimeout(process.exit, 300, 0)));"},
		want: readings{"tests": "… | inconclusive …"},
	}, {
		name: "an old test that Node would not find breaks", suite: "{runner: node, match: ['checks/*.js']}", guards: "all",
		base: files{"checks/add.js": header + "it('adds', () => require('node:assert').equal(require('../calc.js').add(-1, 1), 2));"},
		head: files{"calc.js": jsFixed, "checks/new.js": header + "it('is new', () => {});"},
		want: readings{"existing-tests": "satisfied B | refuted B checks/add.js > adds"},
	}, {
		name: "only a quote's removal edits a test",
		base: files{"calc.test.js": with(old, "it('sums', () => assert.strictEqual(add(1, 1), '2'));")},
		head: files{"calc.test.js": with(old, "it('sums', () => assert.strictEqual(add(1, 1), 2));")},
		want: readings{"tests": "satisfied B | satisfied B"},
	}, {
		name: "HEAD does not load", guards: "all",
		head: files{"calc.js": "exports.add = ("},
		want: readings{"existing-tests": "satisfied B | refuted B calc.test.js"},
	}})
}

func TestJest(t *testing.T) {
	play(t, "jest", files{"package.json": `{"jest": {"transform": {}}}`, "calc.js": jsBuggy, "calc.test.js": jsBody}, []scenario{{
		name:     "a table beside a test that fails on both",
		head:     files{"calc.js": jsFixed, "calc.test.js": with(jsBody, "it.each([1, -1])('keeps %i', (n) => expect(add(n, 0)).toBe(n));")},
		want:     readings{"tests": "refuted B calc.test.js > calc > keeps -1 | satisfied B", "neighbouring-tests": "satisfied B | satisfied B"},
		findings: []string{"test-already-failing calc.test.js …is broken…"},
	}, {
		name: "a new call in a hook proves nothing",
		base: files{"h.test.js": "test('old', () => {});"},
		head: files{"calc.js": jsBuggy + "exports.reset = () => {};", "h.test.js": "beforeEach(() => { require('./calc.js').reset(); });\ntest('old', () => {});"},
		want: readings{"tests": "satisfied B | satisfied B"},
	}, {
		name: "a new module and a snapshot",
		base: files{"s.test.js": "test('sum', () => expect(require('./calc.js').add(-1, 1)).toMatchSnapshot());", "__snapshots__/s.test.js.snap": snapshot("2")},
		head: files{"calc.js": jsFixed, "__snapshots__/s.test.js.snap": snapshot("0"), "mul.js": "exports.two = 2;", "mul.test.js": "require('./mul.js');\ntest('loads', () => {});"},
		want: readings{"tests": "refuted C mul.test.js > loads, s.test.js > sum | satisfied B"},
	}})
}

func TestMocha(t *testing.T) {
	const start = "const assert = require('node:assert');\n"
	const old = start + "const { add } = require('../calc.js');\ndescribe('calc', () => {\n it('adds', () => assert.equal(add(one, 1), 2));\n // more\n});\n"
	play(t, "mocha", files{"calc.js": jsBuggy, "test/calc.js": old, "test/setup.js": "before(() => { global.one = 1; });"}, []scenario{{
		name: "a fix whose test leans on another file's hook", guards: "all",
		head: files{"calc.js": jsFixed, "test/calc.js": with(old, "it('adds signs', () => assert.equal(add(-one, 1), 0));")},
		want: readings{"tests": "refuted B test/calc.js > calc > adds signs | satisfied B", "existing-tests": "satisfied B | satisfied B"},
	}, {
		name: "a new module", guards: "all",
		head: files{"two.js": "exports.two = () => 2;", "test/a.js": start + "const { two } = require('../two.js');\nit('is two', () => assert.equal(two(), 2));"},
		want: readings{"tests": "refuted C test/a.js > is two | satisfied B", "existing-tests": "satisfied B | satisfied B"},
	}, {
		name: "an old test breaks", guards: "all",
		head: files{"calc.js": "exports.add = () => 0;"},
		want: readings{"existing-tests": "satisfied B | refuted B test/calc.js > calc > adds"},
	}, {
		name: "a focused test hides no other", guards: "all",
		head: files{"calc.js": "exports.add = () => 0;", "test/new.js": "it.only('is new', () => {});"},
		want: readings{"existing-tests": "satisfied B | refuted B test/calc.js > calc > adds"},
	}, {
		name: "an error comes after the last test", guards: "all",
		head: files{"calc.js": "exports.add = (a, b) => { setTimeout(() => { throw new Error('late'); }, 300); return a + b; };"},
		want: readings{"existing-tests": "satisfied B | inconclusive …"},
	}, {
		name: "a test that the project's command leaves out proves nothing",
		head: files{"calc.js": jsFixed, "test/live/a.js": start + "it('adds signs', () => assert.equal(require('../../calc.js').add(-1, 1), 0));"},
		want: readings{"tests": "inconclusive … | inconclusive …"},
	}, {
		name: "HEAD exits cleanly half way",
		head: files{"calc.js": jsFixed, "test/calc.js": with(old, jsNew+"it('quits', () => process.exit(0));")},
		want: readings{"tests": "… | inconclusive …"},
	}})
}

func snapshot(value string) string {
	return "// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[`sum 1`] = `" + value + "`;\n"
}

func TestVitest(t *testing.T) {
	const header = "import { describe, it, expect } from 'vitest';\n"
	old := header + "import { add } from './calc';\ndescribe('calc', () => {\n it('is broken', () => expect(1).toBe(2));\n // more\n});\n"
	play(t, "{runner: vitest, dir: web}", files{"web/calc.ts": "export const add = (a: number, b: number) => Math.abs(a) + b;", "web/calc.test.ts": old}, []scenario{{
		name: "a fix and a new module",
		head: files{
			"web/calc.ts": "export const add = (a: number, b: number) => a + b;", "web/calc.test.ts": with(old, "it('adds signs', (): void => expect(add(-1, 1)).toBe(0));"),
			"web/two.ts": "export const two = 2;", "web/two.test.ts": header + "import { two } from './two';\nit('is two', () => expect(two).toBe(2));",
		},
		want: readings{"tests": "refuted C web/calc.test.ts > calc > adds signs, web/two.test.ts > is two | satisfied B"},
	}, {
		name: "a new call in a hook proves nothing",
		base: files{"web/h.test.ts": header + "it('old', () => {});"},
		head: files{
			"web/calc.ts":   "export const reset = () => {};",
			"web/h.test.ts": header + "import { beforeEach } from 'vitest';\nimport * as calc from './calc';\nbeforeEach(() => { calc.reset(); });\nit('old', () => {});",
		},
		want: readings{"tests": "satisfied B | satisfied B"},
	}})
}
