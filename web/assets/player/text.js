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

// parseExactly is JSON.parse with every number kept as the text that it was.
const parseExactly = (text) => JSON.parse(text.replace(JSON_TOKEN, (token) => (/^-?\d/.test(token) ? `"${token}"` : token)));

// withRedactions marks each reference to a secret. The secret itself was never stored.
function withRedactions(text) {
  return text.split(/(\[redacted:[^\]\n]{0,200}\])/).map((part, i) => (i % 2 ? h('span.redacted', part) : part));
}

const withoutEscapes = (text) => text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, '');

// textBlock shows lines. Blocks of the same name are compared between the twins.
function textBlock(text, name) {
  const lines = withoutEscapes(text.slice(0, SHOWN_CHARACTERS)).replace(/\n$/, '').split('\n');
  return [
    h('pre', { tabindex: 0, 'data-compare': name }, lines.map((line) => h('span', withRedactions(line)))),
    text.length > SHOWN_CHARACTERS && h('p.caption', 'Only the start is shown. Download it for the rest.'),
  ];
}

function rowTable(rows, name) {
  if (!rows.length) return h('p.muted', 'No rows.');
  const shown = rows.slice(0, SHOWN_ROWS);
  const columns = [...new Set(shown.flatMap((row) => Object.keys(row)))];
  const cell = (value) => withRedactions(typeof value === 'string' ? value : JSON.stringify(value) ?? '');
  return [
    h('div.scroll', h('table.grid',
      h('thead', h('tr', columns.map((column) => h('th', column)))),
      h('tbody', { 'data-compare': name }, shown.map((row) => h('tr', columns.map((column) => h('td', cell(row[column])))))))),
    rows.length > SHOWN_ROWS && h('p.caption', `${rows.length - SHOWN_ROWS} more rows are not shown.`),
  ];
}

// markDifferences highlights the lines and rows of each pane that the other lacks.
function markDifferences(panes) {
  const lines = panes.map((pane) => [...pane.querySelectorAll('[data-compare] > *')]);
  const key = (line) => JSON.stringify([line.parentElement.dataset.compare, ...Array.from(line.childNodes, (node) => node.textContent)]);
  const keys = lines.map((list) => new Set(list.map(key)));
  lines.forEach((list, i) => {
    const other = keys[1 - i];
    for (const line of list) line.classList.toggle('differs', Boolean(other?.size) && !other.has(key(line)));
  });
}
