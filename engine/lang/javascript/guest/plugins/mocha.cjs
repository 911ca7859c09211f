// Reports Mocha's tests, and runs only those that are wanted. Every file of the project's
// is loaded all the same, since any may hold hooks for the others.
'use strict';

const { realpathSync } = require('fs');
const { createRequire } = require('module');
const { resolve } = require('path');
const { setTimeout } = require('timers');
const { isChosen } = require('./chosen.cjs');
const write = require('./report.cjs');
const { bail, chosen, targets } = require('./settings.json');

const library = createRequire(realpathSync(process.argv[1]))('mocha');
const Mocha = library.default ?? library;

// How long the process may go on after its tests, so that a late error is seen. An open server would keep it for ever.
const LINGER_MS = 2000;

const wantedFiles = targets && new Set(targets.map((name) => resolve(name)));
const isWanted = (file) => wantedFiles?.has(file) ?? true;
const suitesIn = (suite) => [suite, ...suite.suites.flatMap(suitesIn)];
const testsIn = (suite) => suitesIn(suite).flatMap(({ tests }) => tests);
const titlesOf = (node) => (node.parent ? [...titlesOf(node.parent), node.title] : []);
const spell = (error) => String(error?.stack || error?.message || error);

// What kept each file from loading, or undefined.
const loadErrors = new Map();

// Mocha gives up at the first file that throws, so it is given one at a time.
function* eachFile(mocha) {
  const { files } = mocha;
  for (const file of files) {
    mocha.files = [file];
    loadErrors.set(resolve(file), undefined);
    yield (error) => {
      loadErrors.set(resolve(file), spell(error));
      console.error(error);
      // Later files would otherwise declare their tests inside the group that threw.
      mocha.ui(mocha.options.ui);
    };
  }
  mocha.files = files;
}

const { loadFiles, loadFilesAsync } = Mocha.prototype;
Object.assign(Mocha.prototype, {
  loadFiles() {
    for (const giveUp of eachFile(this)) {
      try {
        loadFiles.call(this);
      } catch (error) {
        giveUp(error);
      }
    }
  },
  async loadFilesAsync(options) {
    for (const giveUp of eachFile(this)) await loadFilesAsync.call(this, options).catch(giveUp);
  },
  // Workers would keep their tests from this process.
  parallelMode() {
    return this;
  },
});

// follow takes out the tests that are not to run, and returns what will hold each one's outcome.
function follow(runner) {
  const outcomes = new Map();
  for (const suite of suitesIn(runner.suite)) {
    suite.bail(bail);
    suite.tests = suite.tests.filter((test) => {
      if (!isWanted(test.file) || loadErrors.get(test.file)) return false;
      const meetsGrep = runner.grepTotal({ eachTest: (visit) => visit(test) }) > 0;
      const runs = meetsGrep && !test.isPending() && (!chosen || isChosen(titlesOf(test)));
      outcomes.set(test, runs ? {} : { event: 'skipped' });
      return runs;
    });
  }
  // A retry runs a copy.
  const original = (copy) =>
    outcomes.has(copy) ? copy : [...outcomes.keys()].find((test) => test.parent === copy.parent && test.title === copy.title && test.fn === copy.fn);
  const settle = (test, outcome) => {
    const known = outcomes.get(original(test));
    if (known && !known.message) Object.assign(known, outcome);
  };
  runner.on('pass', (test) => settle(test, { event: test.currentRetry() > 0 ? 'wavered' : 'passed' }));
  runner.on('pending', (test) => settle(test, { event: 'skipped' }));
  runner.on('fail', (failed, error) => {
    if (failed.type !== 'hook') return settle(failed, { event: 'failed', message: spell(error) });
    // A hook spoils the tests that it tidies up after, and Mocha runs no more of its group.
    const spoils = (test) => !outcomes.get(test).event || failed.title.startsWith('"after all"') || test === original(failed.ctx.currentTest ?? test.parent);
    for (const test of testsIn(failed.parent).map(original).filter(spoils)) settle(test, { event: 'unstarted', message: spell(error) });
  });
  return outcomes;
}

const { run } = Mocha.Runner.prototype;
Mocha.Runner.prototype.run = function (done, ...rest) {
  let outcomes = new Map();
  // One file's .only would hide the tests of all the others.
  for (const suite of suitesIn(this.suite)) Object.assign(suite, { _onlyTests: [], _onlySuites: [] });
  // With --delay, tests are declared until then.
  this.once('start', () => (outcomes = follow(this)));
  const report = (failures) => {
    const files = new Map([...loadErrors].filter(([file]) => isWanted(file)).map(([file, message]) => [file, { file, message, failed: Boolean(message), tests: [] }]));
    for (const [test, outcome] of outcomes) {
      if (outcome.event) files.get(test.file)?.tests.push({ titles: titlesOf(test), ...outcome });
    }
    write([...files.values()], [...outcomes.values()].every(({ event }) => event));
    setTimeout(() => process.exit(), LINGER_MS).unref();
    done?.(failures + [...files.values()].filter(({ failed }) => failed).length);
  };
  return run.call(this, report, ...rest);
};
