// Loaded into each test file's process. The runner says only that the process
// failed; this tells an exception from an exit or a kill.
'use strict';

if (process.env.NODE_TEST_CONTEXT && process.argv[1]) {
  process.execArgv = process.execArgv.filter((arg) => arg !== `--require=${__filename}`);
  const file = process.argv[1];
  const { appendFileSync } = require('node:fs');
  const note = (fields) => appendFileSync(`${__dirname}/notes`, `${JSON.stringify({ file, ...fields })}\n`);
  process.on('uncaughtExceptionMonitor', (error) => note({ threw: String(error).slice(0, 2000) }));
}
