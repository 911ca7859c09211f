// Setting like beside like, and marking the words and cells in which they differ.

// A word keeps an ID, a number or a time in one piece.
const WORD = /\[redacted:[^\]\n]{0,200}\]|[\p{L}\p{N}_]+(?:[-:.+][\p{L}\p{N}_]+)*|\s+|[^]/gu;
const FIELD_NAME = /^\s*("(?:[^"\\]|\\.)*"|[\w-]+): /;
const LARGEST_ALIGNMENT = 1e6;
const REPEATS_CONSULTED = 2;
const LANE_OF = { sent: 'action', page: 'action', request: 'network', response: 'network', exit: 'server', rows: 'database', changes: 'database', artifact: 'artifact' };

// likeness is the same for items that play the same part in their trials, whatever IDs their addresses hold.
function likeness({ kind, step, label, clock }) {
  if (kind !== 'request' && kind !== 'response') return JSON.stringify([kind, step, kind === 'changes' || !step ? label : '']);
  return JSON.stringify([kind, step, clock === 'browser' || !step ? label.replace(/[\w-]*\d[\w-]*/g, '#') : '']);
}

// counterpart finds an item's like in a trial of another bundle, or of its own. A step's last attempts go together.
async function counterpart(bundle, lane, item, other, trial) {
  const like = likeness(item);
  const [own, theirs] = (await Promise.all([bundle.ofTrial(lane, item.trial), other.ofTrial(lane, trial)])).map((items) => items.filter((it) => likeness(it) === like));
  const place = own.filter(({ at }) => at < item.at).length;
  return item.step && (place === own.length - 1 || place >= theirs.length) ? theirs.at(-1) : theirs[place];
}

// gaps gives the stretches of two lists that lie outside their longest common subsequence, each as two lists of indexes.
function gaps(a, b) {
  let [start, endA, endB] = [0, a.length, b.length];
  while (start < endA && start < endB && a[start] === b[start]) start++;
  while (start < endA && start < endB && a[endA - 1] === b[endB - 1]) [endA, endB] = [endA - 1, endB - 1];
  const [n, m] = [endA - start, endB - start];
  const range = (length) => Array.from({ length }, (_, i) => start + i);
  if (n * m > LARGEST_ALIGNMENT) return [[range(n), range(m)]];
  const longest = Array.from({ length: n + 1 }, () => new Uint16Array(m + 1));
  for (let i = n - 1; i >= 0; i--) {
    for (let j = m - 1; j >= 0; j--) longest[i][j] = a[start + i] === b[start + j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
  }
  const found = [[[], []]];
  for (let i = 0, j = 0; i < n || j < m;) {
    if (i < n && j < m && a[start + i] === b[start + j]) {
      found.push([[], []]);
      [i, j] = [i + 1, j + 1];
    } else if (j === m || (i < n && longest[i + 1][j] >= longest[i][j + 1])) found.at(-1)[0].push(start + i++);
    else found.at(-1)[1].push(start + j++);
  }
  return found;
}

// A Row is a table's row, whose cells are its columns, or a line, whose cells are its words.
class Row {
  constructor(element, json) {
    this.element = element;
    if (element.cells) {
      this.columns = new Map(Array.from(element.cells, (cell) => [cell.dataset.column, cell.textContent]));
      this.text = JSON.stringify([...this.columns].filter(([, text]) => text));
    } else {
      // A comma of JSON only says that another line follows.
      this.text = json ? element.textContent.replace(/,$/, '') : element.textContent;
      this.field = this.text.match(FIELD_NAME)?.[0];
    }
  }

  get words() {
    return this.text.match(WORD) ?? [];
  }

  // unlike returns, for this row and the other, the cells that differ: columns' names, or words' indexes.
  unlike(other) {
    if (this.columns) {
      const names = [...this.columns.keys(), ...other.columns.keys()].filter((name) => (this.columns.get(name) ?? '') !== (other.columns.get(name) ?? ''));
      return [names, names];
    }
    const found = gaps(this.words, other.words);
    return [0, 1].map((side) => found.flatMap((gap) => gap[side]));
  }

  // mark takes each cell's class.
  mark(classes) {
    const title = (name) => (name === 'varies' ? { title: 'This also varies between repeats, on both twins' } : {});
    if (this.columns) {
      for (const cell of this.element.cells) {
        const name = classes.get(cell.dataset.column);
        if (name) Object.assign(cell, { className: name }, title(name));
      }
      return;
    }
    const words = this.words.map((word, i) => (classes.has(i) ? h(`span.${classes.get(i)}`, title(classes.get(i)), withRedactions(word)) : withRedactions(word)));
    this.element.replaceChildren(...words.flat(), this.element.textContent.slice(this.text.length));
  }
}

function rowsOf(block) {
  const json = /^[[{]$/.test(block.firstChild?.textContent);
  return Array.from(block.children, (element) => new Row(element, json));
}

// unlikeRows returns the rows that differ, in pairs. One that has no partner is paired with nothing.
function unlikeRows(a, b) {
  return gaps(a.map(({ text }) => text), b.map(({ text }) => text)).flatMap(([left, right]) => {
    const free = Map.groupBy(right.map((j) => b[j]), ({ field }) => field);
    const paired = left.map((i) => [a[i], free.get(a[i].field)?.shift()]);
    return [...paired, ...[...free.values()].flat().map((row) => [undefined, row])];
  }).filter(([x, y]) => x?.text !== y?.text);
}

const blocksOf = (section) => new Map(Array.from(section.querySelectorAll('[data-compare]'), (block) => [block.dataset.compare, block]));

const otherRepeats = ({ bundle, trial }) => bundle.manifest.trials
  .filter((t) => t.claim && t.claim === trial?.claim && t.round === trial.round && t.number !== trial.number).slice(0, REPEATS_CONSULTED);

// repeatsOf builds, off the page, the same card as it was in other repeats on the same twin.
async function repeatsOf(view, item) {
  const { bundle } = view;
  const built = await Promise.allSettled(otherRepeats(view).map(async ({ number }) => {
    const again = await counterpart(bundle, LANE_OF[item.kind], item, bundle, number);
    return again && blocksOf(await card(view, again));
  }));
  // A repeat that cannot be read mutes nothing, and says so when it is opened.
  return built.map(({ value }) => value).filter(Boolean);
}

// varying gives, for each row of a block, the cells that were otherwise in another repeat.
function varying(rows, repeats) {
  const cells = new Map();
  for (const [row, again] of repeats.flatMap((block) => (block ? unlikeRows(rows, rowsOf(block)) : []))) {
    if (row && again) cells.set(row, new Set([...cells.get(row) ?? [], ...row.unlike(again)[0]]));
  }
  return cells;
}

// markRows mutes a cell only if it varies on both twins: what wavers on one alone is the change's doing.
function markRows(pair, varies) {
  let differs = true;
  if (pair[0] && pair[1]) {
    const noise = pair.map((row, i) => varies[i].get(row) ?? new Set());
    const muted = (i, cell) => noise[i].has(cell) && (pair[i].columns ? noise[1 - i].has(cell) : noise[1 - i].size > 0);
    const classes = pair[0].unlike(pair[1]).map((cells, i) => new Map(cells.map((cell) => [cell, muted(i, cell) ? 'varies' : 'changed'])));
    pair.forEach((row, i) => row.mark(classes[i]));
    differs = classes.some((cells) => [...cells.values()].includes('changed'));
  }
  for (const row of pair) row?.element.classList.add(...differs ? ['differs'] : [], ...pair.includes(undefined) ? ['alone'] : []);
}

async function markCards(views, sections) {
  const blocks = sections.map(blocksOf);
  let repeats;
  for (const name of blocks[0].keys()) {
    const rows = blocks.map((all) => all.has(name) && rowsOf(all.get(name)));
    const unlike = rows[1] ? unlikeRows(...rows) : [];
    if (!unlike.length) continue;
    repeats ??= await Promise.all(views.map((view, i) => repeatsOf(view, sections[i].item)));
    const varies = rows.map((own, i) => varying(own, repeats[i].map((all) => all.get(name))));
    for (const pair of unlike) markRows(pair, varies);
  }
  blocks.forEach((own, i) => own.forEach((block, name) => blocks[1 - i].has(name) || onlyOn(views[i], block)));
}

function onlyOn(view, element) {
  (element.closest('.scroll') ?? element).before(h('span.status.unsure.only', `only on ${view.bundle.side.toUpperCase()}`));
}

function unmark(pane) {
  for (const element of pane.querySelectorAll('.only')) element.remove();
  for (const element of pane.querySelectorAll('.differs, .changed, .varies')) {
    element.classList.remove('differs', 'alone', 'changed', 'varies');
    element.removeAttribute('title');
  }
}

// markDifferences compares each card with its like in the other pane. A pane that is
// refused or has no frame lacks nothing: it is not known what it would hold.
async function markDifferences(views, panes) {
  panes.forEach(unmark);
  if (panes.length < 2 || panes.some((pane) => pane.dataset.answer !== 'frame')) return;
  const likes = panes.map((pane) => Map.groupBy([...pane.querySelectorAll('.body > [data-entry]')].reverse(), ({ item }) => likeness(item)));
  await Promise.all([...likes[0]].flatMap(([like, sections]) => sections.map((section, i) => {
    const other = likes[1].get(like)?.[i];
    return other && markCards(views, [section, other]);
  })));
  likes.forEach((own, i) => own.forEach((sections, like) => {
    for (const section of sections.slice(likes[1 - i].get(like)?.length ?? 0)) onlyOn(views[i], section.querySelector('.preimage'));
  }));
}
