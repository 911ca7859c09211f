// Has whatever reads a changed file get a copy that holds its mutants, and answers
// their switches. engine/lang/mutation/trace.go gives the form of the two files.
'use strict';

const fs = require('fs');
const Module = require('module');
const path = require('path');
const { fileURLToPath } = require('url');

// Bound now, as tests may mock these.
const { closeSync, existsSync, fstatSync, openSync, readSync, realpathSync, writeSync } = fs;

const FILES = new Map(Object.entries(@PLAN@.files));
const SWITCH = @SWITCH@;
const TRACE = @TRACE@;

function read(file) {
  const fd = openSync(file, 'r');
  try {
    const bytes = Buffer.alloc(fstatSync(fd).size);
    return bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, 0));
  } finally {
    closeSync(fd);
  }
}

// swap returns what was read, unless that is the exact text of a changed file.
function swap(file, content) {
  try {
    const name = String(file).startsWith('file:') ? fileURLToPath(String(file)) : String(file);
    for (const { suffix, stem } of FILES.get(path.basename(name)) || []) {
      if (realpathSync(name).endsWith(suffix) && read(stem + '.text').equals(Buffer.from(content))) {
        const swapped = read(stem + '.swapped');
        return typeof content === 'string' ? swapped.toString() : swapped;
      }
    }
  } catch {}
  return content;
}

const { readFile, readFileSync } = fs;
const promised = fs.promises.readFile;
fs.readFileSync = (file, ...rest) => swap(file, readFileSync(file, ...rest));
fs.promises.readFile = async (file, ...rest) => swap(file, await promised(file, ...rest));
fs.readFile = (file, ...rest) =>
  readFile(file, ...rest.map((arg) => (typeof arg === 'function' ? (error, content) => arg(error, error ? content : swap(file, content)) : arg)));
Module.syncBuiltinESMExports();

// The versions of Node that have this load modules past those functions.
Module.registerHooks?.({
  load(url, context, next) {
    const loaded = next(url, context);
    return loaded.source ? { ...loaded, source: swap(url, loaded.source) } : loaded;
  },
});

// The search puts its questions to survivors too.
if (process.env.CERTUS_ANSWERS) require('./search.cjs');

const noted = new Set();

function note(number, event, file = '') {
  const line = `${number}\t${event}\t${file}\n`;
  if (noted.has(line)) return;
  try {
    const fd = openSync(TRACE, 'a');
    writeSync(fd, line);
    closeSync(fd);
    noted.add(line);
  } catch {}
}

const JEST = Symbol.for('$$jest-matchers-object');
const ownFile = process.env.NODE_TEST_CONTEXT ? process.argv[1] : undefined;

// testFile asks Jest, Vitest and Node's own runner in turn.
const testFile = (scope) => scope[JEST]?.state?.testPath ?? scope.__vitest_worker__?.filepath ?? ownFile;

let chosen = NaN;
let fired = false;

process.certusIsOn = (number, scope) => {
  if (Number.isNaN(chosen) && existsSync(SWITCH)) chosen = parseInt(read(SWITCH).toString());
  if (chosen === number) {
    if (!fired) note(number, 'fired');
    return (fired = true);
  }
  if (Number.isNaN(chosen)) note(number, 'early');
  else if (chosen === 0) note(number, 'reached', testFile(scope));
  return false;
};
