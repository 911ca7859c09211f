// Reports Jest's tests, with what jest-runner.cjs saw of their hooks.
'use strict';

const write = require('./report.cjs');

function outcome({ status, invocations, failureMessages, failedInHook, afterAllError, meantToFail }) {
  // A test that is meant to fail checks nothing.
  if (meantToFail && status === 'passed') return { event: 'skipped' };
  if (status === 'failed') return { event: failedInHook ? 'unstarted' : 'failed', message: failureMessages.join('\n') };
  if (status !== 'passed') return { event: 'skipped' };
  if (afterAllError !== undefined) return { event: 'unstarted', message: afterAllError };
  return { event: invocations > 1 ? 'wavered' : 'passed' };
}

function describeFile({ testFilePath, testExecError, failureMessage, testResults }) {
  return {
    file: testFilePath,
    failed: Boolean(testExecError),
    // Jest reports the death of a worker as it does a file that does not load.
    died: /jest worker/i.test(failureMessage),
    message: failureMessage,
    tests: testResults.map((test) => ({ titles: [...test.ancestorTitles.filter(Boolean), test.title], ...outcome(test) })),
  };
}

module.exports = class Reporter {
  // No flag adds to a project's settings without replacing some, so they are changed here.
  onTestStart({ context }) {
    const { testRunner } = context.config;
    if (/\/jest-circus\//.test(testRunner)) {
      context.config = { ...context.config, testRunner: require.resolve('./jest-runner.cjs'), circus: testRunner };
    }
  }

  onRunComplete(_contexts, { testResults, wasInterrupted }) {
    write(testResults.map(describeFile), !wasInterrupted);
  }
};
