package languages

import (
	"testing"

	"certus/config"
)

func (tc toolchain) testMochaOutcomes(t *testing.T) {
	const start = "const boom = () => { throw new Error('boom') };\n"
	r := tc.run(t, sources{
		"unloaded.js": start + "describe('group', () => { it('absent', () => {}); boom() });",
		"loaded.js": start + `
for (const [name, hook] of Object.entries({ before, beforeEach, afterEach, after })) {
  describe(name, () => {
    hook(boom);
    it('unstarted', () => {});
    it.skip('skipped', () => {});
    describe('inner', () => { it('unstarted', () => {}) });
  });
  describe(name + ' that works', () => { hook(() => {}); it('failed', async () => boom()); it('passed', () => {}) });
}
describe('first after', () => { after(boom); it('failed', boom) });
describe('second beforeEach', () => { let n = 0; beforeEach(() => { if (n++) boom() }); it('passed', () => {}); it('unstarted', () => {}) });
describe('retries', function () { this.retries(2); let n = 0; it('wavered', () => { if (!n++) boom() }); it('failed', boom) });
it('thrown elsewhere, and so failed', (done) => { setTimeout(boom) });
it('by itself skipped', function () { this.skip() });
describe.only('focus', () => { it.only('passed', (done) => { setTimeout(done, 50) }) });
`,
	}, config.TestsStep{Suite: config.Suite{Run: "mocha --bail --recursive unloaded.js loaded.js"}})
	if r.wantOutcomes(t, 4*5+1+2+2+3); len(r.Units) != 2 || r.Outcome("loaded.js > before > skipped") == "" {
		t.Errorf("the files are %v, with the tests %v", r.Units, r.ByName)
	}
}

// Hooks in one file serve the tests of all, and what the project's command leaves out stays out.
func (tc toolchain) testMochaFiles(t *testing.T) {
	const start = "const note = (text) => require('fs').appendFileSync(process.env.NOTES, text + '\\n');\n"
	tc.run(t, sources{
		"test/setup.js":  start + "before(() => note('setup')); setInterval(() => {}, 1000);",
		"test/a.js":      start + "it('a', () => note('a'));",
		"test/b.js":      start + "describe('b', () => { before(() => note('hook')); it('a', () => note('b')) });",
		"test/broken.js": "require('./missing');",
		"test/live/c.js": start + "it('c', () => note('c'));",
	}, config.TestsStep{Files: []string{"test/a.js", "test/live/c.js", "test/removed.js"}}).wantNotes(t, "a setup")
}
