// Runs one file with jest-circus. It skips the tests that are not chosen, and
// notes which failed in a hook.
'use strict';

const { isChosen } = require('./chosen.cjs');
const { chosen } = require('./settings.json');

const testsIn = (block) => block.children.flatMap((child) => (child.children ? testsIn(child) : [child]));
const groupsOf = (block) => (block.parent ? [...groupsOf(block.parent), block.name] : []);
const titlesOf = (test) => [...groupsOf(test.parent).filter(Boolean), test.name];

module.exports = async function run(globalConfig, config, environment, ...rest) {
  let tests = [];
  // Circus pairs each error with another, made where its hook or test was declared.
  const hookPlaces = new Set();
  const afterAllErrors = new Map(); // by test

  function follow({ name, hook, describeBlock, error }, { rootDescribeBlock }) {
    if (name === 'run_start' && chosen) {
      for (const test of testsIn(rootDescribeBlock)) {
        if (!isChosen(titlesOf(test))) test.mode = 'skip';
      }
    } else if (name === 'hook_failure' && hook.type === 'afterAll') {
      const message = typeof error === 'string' ? error : (error?.message ?? '');
      for (const test of testsIn(describeBlock)) afterAllErrors.set(test, String(message));
    } else if (name === 'hook_failure') {
      hookPlaces.add(hook.asyncError);
    } else if (name === 'run_finish') {
      tests = testsIn(rootDescribeBlock);
    }
  }

  const projectHandler = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    follow(event, state);
    return projectHandler?.(event, state);
  };
  const circus = require(config.circus);
  const result = await (circus.default ?? circus)(globalConfig, config, environment, ...rest);
  // The results are in the order of the tree. A test's first failure stands.
  const testResults = result.testResults.map((reported, i) => ({
    ...reported,
    failedInHook: hookPlaces.has(tests[i]?.errors[0]?.[1]),
    meantToFail: Boolean(tests[i]?.failing),
    afterAllError: afterAllErrors.get(tests[i]),
  }));
  return { ...result, testResults };
};
