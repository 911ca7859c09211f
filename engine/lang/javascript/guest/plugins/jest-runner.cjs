// Runs one file with jest-circus, and skips the tests that are not chosen.
'use strict';

const { isChosen } = require('./chosen.cjs');
const { chosen } = require('./settings.json');

const testsIn = (block) => block.children.flatMap((child) => (child.children ? testsIn(child) : [child]));
const groupsOf = (block) => (block.parent ? [...groupsOf(block.parent), block.name] : []);
const titlesOf = (test) => [...groupsOf(test.parent).filter(Boolean), test.name];

module.exports = async function run(globalConfig, config, environment, ...rest) {
  const projectHandler = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    if (event.name === 'run_start' && chosen) {
      for (const test of testsIn(state.rootDescribeBlock)) {
        if (!isChosen(titlesOf(test))) test.mode = 'skip';
      }
    }
    return projectHandler?.(event, state);
  };
  const circus = require(config.circus);
  return (circus.default ?? circus)(globalConfig, config, environment, ...rest);
};
