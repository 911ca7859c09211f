// Puts jest-runner.cjs around Jest's own test runner.
'use strict';

module.exports = class Reporter {
  // No flag adds to a project's settings without replacing some, so they are changed here.
  onTestStart({ context }) {
    const { testRunner } = context.config;
    if (testRunner.includes('jest-circus')) {
      context.config = { ...context.config, testRunner: require.resolve('./jest-runner.cjs'), circus: testRunner };
    }
  }
};
