// Writes what Jest, Vitest or Mocha reports as JSON lines, in the form that events.go reads.
'use strict';

const { writeFileSync } = require('fs');
const causeOf = require('./cause.cjs');
const { report } = require('./settings.json');

const MESSAGE_LIMIT = 2000;

function line(event, { file, titles, message } = {}) {
  const cause = titles && message ? causeOf(message) : undefined;
  return `${JSON.stringify({ event, file, titles, message: message?.split('\n    at ')[0].slice(0, MESSAGE_LIMIT), ...cause })}\n`;
}

// fileEvent tells a file whose failure no test accounts for.
function fileEvent({ failed, died, tests }) {
  const has = (...events) => tests.some((test) => events.includes(test.event));
  if (!failed || has('failed', 'unstarted')) return 'loaded';
  return died || has('passed', 'wavered') ? 'crashed' : 'unloaded';
}

// A file is {file, failed, died, message, tests}, and a test is {event, titles, message}.
module.exports = function write(files, finished) {
  const lines = files.flatMap((file) => [
    ...file.tests.map((test) => line(test.event, { ...test, file: file.file })),
    fileEvent(file) === 'loaded' ? line('loaded', { file: file.file }) : line(fileEvent(file), file),
  ]);
  writeFileSync(report, lines.join('') + (finished ? line('end') : ''));
};
