// Reports Vitest's tests, and has it skip those that are not chosen.
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const write = require('./report.cjs');
const { chosen } = require('./settings.json');

// namePattern matches the chosen tests' joined titles, among which may be those of nameless groups.
function namePattern(separator) {
  const names = chosen.map((titles) => titles.join(`(?:${separator})+`));
  return new RegExp(`^(?:${separator})*(?:${names.join('|') || '(?!)'})$`);
}

const tasksIn = (task) => [task, ...(task.tasks ?? []).flatMap(tasksIn)];
const firstError = (task) => task.result?.errors?.[0];
const spell = (error) => error && String(error.stack || error.message);

// A hook that throws is left as running.
const threw = (task, hook) => task.result?.hooks?.[hook] === 'run';

function failedInHook(test) {
  const { errors = [], retryCount = 0 } = test.result;
  // With more than one error for each try, the test had already failed by itself.
  return threw(test, 'beforeEach') || (threw(test, 'afterEach') && errors.length <= retryCount + 1);
}

export default class Reporter {
  // The tests that were to run, since a failure in beforeAll marks them as skipped.
  due = new Set();
  interrupted = false;

  onInit(vitest) {
    // As a flag, it would clash with the project's own.
    if (chosen) (vitest.configOverride ??= {}).testNamePattern = namePattern(parseInt(vitest.version) >= 5 ? ' > ' : ' ');
  }

  // Vitest 3 calls these two by both their names, and later versions by those below.
  onCollected(files) {
    for (const { id, mode } of files.flatMap(tasksIn)) {
      if (mode === 'run' || mode === 'queued') this.due.add(id);
    }
  }

  onFinished(files) {
    write(files.map((file) => this.describeFile(file)), !this.interrupted);
  }

  onTestModuleCollected(module) {
    this.onCollected([module.task]);
  }

  onTestRunEnd(modules, _errors, reason) {
    this.interrupted = reason === 'interrupted';
    this.onFinished(modules.map((module) => module.task));
  }

  describeFile(file) {
    const tests = (task, groups) =>
      task.tasks
        ? task.tasks.flatMap((child) => tests(child, [...groups, task]))
        : [{ titles: [...groups.slice(1).map((group) => group.name).filter(Boolean), task.name], ...this.outcome(task, groups) }];
    const error = tasksIn(file).filter((task) => task.tasks).map(firstError).find(Boolean);
    return { file: file.filepath, failed: file.result?.state === 'fail', message: error?.message, tests: tests(file, []) };
  }

  outcome(test, groups) {
    const { state, retryCount } = test.result ?? {};
    if (state === 'fail') return { event: failedInHook(test) ? 'unstarted' : 'failed', message: spell(firstError(test)) };
    const passed = state === 'pass';
    const spoiler = groups.find((group) => threw(group, passed ? 'afterAll' : 'beforeAll'));
    if (spoiler && this.due.has(test.id)) return { event: 'unstarted', message: spell(firstError(spoiler)) };
    // A test that is meant to fail checks nothing.
    if (!passed || test.fails) return { event: 'skipped' };
    return retryCount > 0 && firstError(test) ? { event: 'wavered', message: spell(firstError(test)) } : { event: 'passed' };
  }
}
