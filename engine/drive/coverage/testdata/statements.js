const sum = (a, b) => a + b;
const unused = (a) => a * 2; // MISS
const curried = (a) => (b) => (c) => {}; // MISS
const empty = () => {};
const idle = function () {}; // MISS
function never() { // MISS
  return 1; // MISS
}
function fail() { throw new Error('😀'); }
function branches(x) {
  function hoisted() { return x; } // MISS MISS
  let a;
  if (x) a = 1; // MISS
  else a = 2;
  if (!x) { a++; a++; } else { a--; } // MISS
  if (x) return; // MISS
  for (const item of []) a += item; // MISS
  for (;;) { break; }
  do { continue; } while (x);
  const { p = 1, q = 2 } = {};
  a = sum(
    a,
    p + q,
  );
  return a;
}
function throws() {
  try {
    fail(); sum(1, 2); // MISS
    sum(3, 4); // MISS
  } catch (error) {
    sum(5, 6);
  } finally {
    sum(7, 8);
  }
  try { sum(1, 1); } catch { fail(); } // MISS MISS
  switch (sum(1, 1)) {
    case 1: // MISS
      return 'one'; // MISS
    case 2:
    case 3:
      break;
    default: // MISS
      /* c8 ignore next */ fail(); // MISS
  }
  class Inner {}
  const result = new Inner();
  return result;
}
const holds = (list) => list[0] !== undefined;
function bare() { return; }
function same(x) { return x; }
class Cart {
  items = [];
  static count = 0;
  constructor() { this.total = 0; }
  get size() { return this.items.length; }
  clear() { this.items = []; } // MISS MISS
}
class Unbuilt {
  field = sum(1, 1); // MISS
}
function* numbers() {
  yield 1;
  yield 2; // MISS
}
async function later() {
  const [value] = await Promise.all([1].map(async (n) => ({ n })));
  return value;
}
async function main() {
  curried(1)(2); empty(); bare(); holds([]); throws();
  debugger;
  return [branches(false), same(1), new Cart().size, numbers().next(), await later(), typeof [unused, idle, never, Unbuilt]];
}
