// Says which tests are to run, when not all are.
'use strict';

const { chosen } = require('./settings.json');

const tests = (chosen ?? []).map((titles) => titles.map((title) => new RegExp(`^${title}$`)));
const agree = (patterns, titles) => patterns.every((pattern, i) => i >= titles.length || pattern.test(titles[i]));

exports.isChosen = (titles) => tests.some((patterns) => patterns.length === titles.length && agree(patterns, titles));

// isNeeded also accepts what holds a chosen test, and what one holds.
exports.isNeeded = (titles) => tests.some((patterns) => agree(patterns, titles));
