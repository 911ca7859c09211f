// Has calls answer the inputs that the host asks, in the form that call/answer.go reads.
// It hangs on `process`, which is all that Jest's sandboxes share with the world outside.
'use strict';

const { openSync, readFileSync, writeSync } = require('fs');
const { createHash } = require('crypto');
const { types } = require('util');
const vm = require('vm');
const { threadId } = require('worker_threads');
// Taken before a test can fake them.
const { setTimeout, clearTimeout } = require('timers');
const { uptime } = process;

const MAX_SEEDS = 1000;
const MAX_VALUES = 2000;
const MAX_DEPTH = 10;
const MAX_ANSWER = 4000;
const MAX_HANGS = 2;
// What the language itself throws, whose wording follows from private names.
const ACCIDENT = /^Cannot (read|set|destructure|convert|use|create|assign|access) |is not (a function|a constructor|iterable|defined)|^Invalid (array|string|count|typed)|^Maximum call stack/;

const NOT_PLAIN = Symbol('not plain');
const EXITED = Symbol('exited');
const HUNG = Symbol('hung');

let out;
const question = JSON.parse(readFileSync(`${process.env.CERTUS_SEARCH}/search.json`));
const fired = new Set();
const noted = new Map();

function write(text) {
  out = out ?? openSync(`${process.env.CERTUS_ANSWERS}.${process.pid}.${threadId}`, 'a');
  writeSync(out, text);
}

const prototypeOf = Object.getPrototypeOf;
const isRecord = (value) => prototypeOf(value)?.constructor?.name === 'Object' && prototypeOf(prototypeOf(value)) === null;

// isData also accepts an object with no prototype to speak of.
const isData = (value) => Array.isArray(value) || isRecord(value) || value.constructor === undefined;

function plain(whole) {
  let count = 0;
  function encode(value, depth) {
    if (count++ > MAX_VALUES || depth > MAX_DEPTH) throw NOT_PLAIN;
    if (value === null || value === undefined) return { k: String(value) };
    if (typeof value === 'boolean') return { k: 'bool', t: String(value) };
    if (Object.is(value, -0)) return { k: 'float', t: '-0' };
    if (typeof value === 'number') return { k: Number.isSafeInteger(value) ? 'int' : 'float', t: String(value) };
    if (typeof value === 'string' && !/\p{Surrogate}/u.test(value)) return { k: 'string', t: value };
    if (typeof value !== 'object') throw NOT_PLAIN;
    if (Array.isArray(value) && Object.keys(value).length === value.length) return { k: 'list', i: Array.from(value, (item) => encode(item, depth + 1)) };
    if (!isRecord(value)) throw NOT_PLAIN;
    return { k: 'map', i: Object.keys(value).sort().flatMap((key) => [encode(key, depth), encode(value[key], depth + 1)]) };
  }
  return encode(whole, 0);
}

// native makes a value of the test's own realm, so that `instanceof` holds there.
function native({ k, t = '', i = [] }, realm) {
  const items = i.map((item) => native(item, realm));
  if (k === 'bool' || k === 'switch') return t === 'true';
  if (k === 'int' || k === 'float') return Number(t);
  if (k === 'list') return realm.Array.from(items);
  if (k === 'map') return realm.Object.fromEntries(items.flatMap((key, n) => (n % 2 ? [] : [[key, items[n + 1]]])));
  return { string: t, null: null }[k];
}

// The fields of a class's instance are its own affair, unless it offers them as JSON.
function asJSON(value) {
  return JSON.stringify(value, function (key, part) {
    if (typeof part === 'object' && part !== null && !isData(part)) throw NOT_PLAIN;
    return part;
  });
}

const views = [
  ['', (value) => value],
  ['items', (value) => (types.isMap(value) || types.isSet(value) ? [...value] : NOT_PLAIN)],
  ['json', (value) => JSON.parse(asJSON(value))],
  ['string', (value) => (typeof value === 'function' || /^\[object /.test(String(value)) ? NOT_PLAIN : String(value))],
];

function view(value) {
  for (const [name, show] of views) {
    try {
      const result = { view: name, value: plain(show(value)) };
      const text = JSON.stringify(result);
      return text.length <= MAX_ANSWER ? result : { view: 'digest', value: plain(createHash('sha256').update(text).digest('hex').slice(0, 16)) };
    } catch {}
  }
  return { view: 'opaque', value: plain(typeof value) };
}

function failure(error) {
  const message = String(error?.message ?? error).slice(0, MAX_ANSWER);
  const type = typeof error?.name === 'string' && /^[A-Za-z_]\w*$/.test(error.name) ? error.name : '';
  return { type, message, accident: type === 'AssertionError' || Boolean(error?.matcherResult) || ACCIDENT.test(message) };
}

// Only vm can stop a loop that never yields.
const guarded = new vm.Script('run()');
const guard = vm.createContext({});

async function attempt(call, values, realm) {
  let timer;
  let lazy = false;
  try {
    guard.run = () => call(...values.map((value) => native(value, realm)));
    let result = guarded.runInContext(guard, { timeout: question.patience_ms, displayErrors: false });
    if (typeof result?.then === 'function') {
      lazy = true;
      result = await Promise.race([result, new Promise((_, reject) => (timer = setTimeout(reject, question.patience_ms, HUNG)))]);
    }
    return { results: [view(result)], lazy };
  } catch (error) {
    if (error === HUNG || error?.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return null;
    return error === EXITED ? { void: true } : { failure: failure(error), lazy };
  } finally {
    clearTimeout(timer);
  }
}

async function answer(number, realm, call) {
  const inputs = question.inputs[number] ?? [];
  const end = uptime() + question.share_ms / 1000;
  const { exit } = realm.process;
  realm.process.exit = () => {
    throw EXITED;
  };
  let hangs = 0;
  for (const { id, values } of inputs.splice(0)) {
    write(`{"input":${id}`);
    fired.clear();
    const line = await attempt(call, values, realm);
    const ran = [...fired];
    // A slow moment is no second answer.
    const again = line && (await attempt(call, values, realm));
    const unsteady = again !== null && JSON.stringify(line) !== JSON.stringify(again);
    write(`,${JSON.stringify({ ...line, ran, unsteady }).slice(1)}\n`);
    if ((line === null && ++hangs === MAX_HANGS) || uptime() > end) break;
  }
  realm.process.exit = exit;
}

// note records what a test is about to pass, and returns a function that changes nothing.
function note(number, givens) {
  try {
    const count = noted.get(number) ?? 0;
    if (count < MAX_SEEDS) write(`${JSON.stringify({ call: number, givens: givens().map(plain) })}\n`);
    noted.set(number, count + 1);
  } catch {}
  return (value) => value;
}

// fire is the condition of each probe's breakpoint, and never holds.
function fire(...probes) {
  for (const probe of probes) fired.add(probe);
}

process.certusSearch = { answer, note, fire };
exports.watched = question.watched;
