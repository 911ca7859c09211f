// Showing recorded text.

const SHOWN_CHARACTERS = 64 << 10;
const SHOWN_ROWS = 100;
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|\[\s*\]|\{\s*\}|[[\]{},:]|[^\s"[\]{},:]+/g;

// indent lays JSON out token by token, because parsing would round its numbers.
function indent(text) {
  try {
    if (typeof JSON.parse(text) !== 'object') return text;
  } catch {
    return text;
  }
  let depth = 0;
  const newline = () => `\n${'  '.repeat(Math.min(depth, 20))}`;
  return text.match(JSON_TOKEN).map((token) => {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (token === '{' || token === '[' || token === ',') return token + newline();
    if (token === '}' || token === ']') return newline() + token;
    return token === ':' ? ': ' : token;
  }).join('');
}

// A Numeral is a JSON number as it was written, which a double might round.
class Numeral {
  constructor(text) {
    this.text = text;
  }
}

// parseExactly is JSON.parse with Numerals for numbers. Each passes through the parser as its index.
function parseExactly(text) {
  const numerals = [];
  const indexed = text.replace(JSON_TOKEN, (token) => (/^-?\d/.test(token) ? numerals.push(new Numeral(token)) - 1 : token));
  return JSON.parse(indexed, (_, value) => (typeof value === 'number' ? numerals[value] : value));
}

function stringifyExactly(value) {
  if (value instanceof Numeral) return value.text;
  if (Array.isArray(value)) return `[${value.map(stringifyExactly)}]`;
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${stringifyExactly(member)}`)}}`;
}

// A string goes without quotes only where it cannot be taken for another value, or for none.
const AMBIGUOUS = /^(|null|true|false|-?\d+(\.\d+)?([eE][+-]?\d+)?)$|^["[{\s]|\s$/;
const cellText = (value) => (typeof value === 'string' && !AMBIGUOUS.test(value) ? value : stringifyExactly(value));

// withRedactions marks each reference to a secret. The secret itself was never stored.
function withRedactions(text) {
  return text.split(/(\[redacted:[^\]\n]{0,200}\])/).map((part, i) => (i % 2 ? h('span.redacted', part) : part));
}

const withoutEscapes = (text) => text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, '');

// textBlock shows lines. A block with a name is compared with the other twin's.
function textBlock(text, name) {
  const lines = withoutEscapes(text.slice(0, SHOWN_CHARACTERS)).replace(/\n$/, '').split('\n');
  return [
    h('pre', { tabindex: 0, ...name && { 'data-compare': name } }, lines.map((line) => h('span', withRedactions(line)))),
    text.length > SHOWN_CHARACTERS && h('p.caption.cut', 'Only the start is shown. Download it for the rest.'),
  ];
}

function rowTable(rows, name) {
  if (!rows.length) return [h('p.muted', 'No rows.'), h('div', { 'data-compare': name })];
  const shown = rows.slice(0, SHOWN_ROWS);
  const columns = [...new Set(shown.flatMap((row) => Object.keys(row)))];
  const cell = (row, column) => Object.hasOwn(row, column) && withRedactions(cellText(row[column]));
  return [
    h('div.scroll', h('table.grid',
      h('thead', h('tr', columns.map((column) => h('th', column)))),
      h('tbody', { 'data-compare': name }, shown.map((row) => h('tr', columns.map((column) => h('td', { 'data-column': column }, cell(row, column)))))))),
    rows.length > SHOWN_ROWS && h('p.caption.cut', `${rows.length - SHOWN_ROWS} more rows are not shown.`),
  ];
}
