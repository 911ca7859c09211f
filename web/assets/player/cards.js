// How each kind of item looks. A card takes a view: its bundle, its moment, and the player to jump with.

const LARGEST_SHOWN = 8 << 20;
const WATERFALL_ROWS = 500;
const LONG_LINE = 1024;
const IMAGE_TYPES = ['image/png', 'image/jpeg'];

function titleLine(item) {
  return h('div.line',
    item.kind === 'chapter' ? h('strong', item.step) : h('span.kind', item.kind),
    h('code', withRedactions(item.label)), item.state && h('strong', item.state),
    h('span.preimage', { title: `Made from ledger entries ${item.preimage.join(' and ')}; placed by the ${item.clock} clock` }, `entry ${item.preimage[0]}`));
}

async function image(view, object) {
  const address = URL.createObjectURL(new Blob([await view.bundle.bytes(object)], { type: object.media_type }));
  const picture = h('img', { src: address, alt: `Recorded ${object.name}` });
  try {
    await picture.decode();
    return picture;
  } catch {
    return h('p.muted', 'These bytes are not an image.');
  } finally {
    URL.revokeObjectURL(address);
  }
}

const EXTENSIONS = { 'application/json': '.json', 'text/plain': '.txt', 'image/png': '.png', 'image/jpeg': '.jpg', 'application/x-asciicast': '.cast' };

// fileName is a file's own name. Any other object is named for its step, and a page is saved as text so that it cannot run.
function fileName(item, { name, media_type: type }) {
  const own = name.split(item.kind === 'artifact' ? /[/ ]/ : '/').at(-1);
  const captured = item.kind === 'exit' && name !== 'stdout' && name !== 'stderr';
  if (captured || /.\.\w+$/.test(own)) return own;
  return `${[item.step, name].filter(Boolean).join('-')}${EXTENSIONS[type?.split(';')[0]] ?? '.txt'}`;
}

function downloadButton(view, item, object) {
  async function onclick({ target }) {
    try {
      const address = URL.createObjectURL(new Blob([await view.bundle.bytes(object)], { type: 'application/octet-stream' }));
      h('a', { href: address, download: fileName(item, object) }).click();
      setTimeout(() => URL.revokeObjectURL(address), 60e3);
    } catch (error) {
      target.replaceWith(error.message);
    }
  }
  return h('button.jump', { onclick, title: `sha256:${object.sha256}` }, 'download');
}

async function objectBody(view, object, name) {
  if (object.size > LARGEST_SHOWN) return h('p.muted.cut', 'Too large to show here.');
  if (IMAGE_TYPES.includes(object.media_type)) return image(view, object);
  const text = decode(await view.bundle.bytes(object));
  if (text.includes('\0')) return h('p.muted.cut', 'Not text.');
  return textBlock(text.length > SHOWN_CHARACTERS ? text : indent(text), name);
}

function objectViews(view, item) {
  return Promise.all((item.objects ?? []).map(async (object) => [
    await objectBody(view, object, object.name),
    h('p.caption', `${object.name}, ${size(object.size)}${object.truncated ? ', cut at a limit' : ''} · `, downloadButton(view, item, object)),
  ]));
}

const fieldList = (item) => item.fields && pairs(item.fields.map(({ name, value }) => [name, withRedactions(value)]));

async function plainCard(view, item) {
  return [titleLine(item), item.text && h('p', withRedactions(item.text)), fieldList(item), await objectViews(view, item)];
}

async function messageCard(view, item) {
  const headers = item.fields && h('details', h('summary', 'Headers'), fieldList(item));
  return [titleLine(item), item.text && h('p', item.text), await objectViews(view, item), headers];
}

// tabular reads an item's JSON for a table, or gives nothing if it would not make one.
async function tabular(view, item) {
  const object = item.objects?.[0];
  if (!object || object.truncated || object.size > LARGEST_SHOWN) return null;
  return parseExactly(decode(await view.bundle.bytes(object)));
}

async function rowsCard(view, item) {
  const rows = await tabular(view, item);
  return Array.isArray(rows) ? [titleLine(item), rowTable(rows, 'rows')] : plainCard(view, item);
}

async function changesCard(view, item) {
  const tables = await tabular(view, item);
  if (!tables) return plainCard(view, item);
  const changed = Object.entries(tables).flatMap(([table, { inserted, updated, deleted }]) => [
    [`inserted into ${table}`, inserted],
    [`updated in ${table}, before`, updated?.map(({ before }) => before)],
    [`updated in ${table}, after`, updated?.map(({ after }) => after)],
    [`deleted from ${table}`, deleted],
  ]).filter(([, rows]) => rows?.length);
  return [titleLine(item), changed.map(([name, rows]) => [h('p.caption', name), rowTable(rows, name)]), !changed.length && h('p.muted', 'No row changed.')];
}

function evidenceLinks(player, item) {
  return (item.evidence ?? []).map((link) => {
    const label = `${link.step || 'entry'} #${link.seq}`;
    if (link.side && !player.bundles[link.side]) return h('span.muted', ` ${label} (on the other twin)`);
    return [' ', h('button.jump', { onclick: () => player.showEvidence(link, item.trial), 'data-evidence': link.seq, title: 'Go to the evidence that was read' }, label)];
  });
}

async function turnCard(view, item) {
  const elapsed = view.at - item.at;
  const reply = item.objects ? await view.bundle.bytes(item.objects[0]) : new Uint8Array();
  const whole = elapsed >= (item.took ?? 0);
  const arrived = whole ? reply.length : item.chunks?.findLast(({ offset }) => offset <= elapsed)?.end ?? 0;
  const text = decode(reply.subarray(0, Math.min(arrived, SHOWN_CHARACTERS)));
  return [titleLine(item), h('p.bubble.said', withRedactions(item.text ?? '')),
    h('p.bubble', withRedactions(text), whole ? !text && h('em.muted', 'The response held no reply.') : '▍')];
}

// What a browser step read is compared between the twins, one field to a line.
async function pageCard(view, item) {
  const reads = item.fields && textBlock(item.fields.map(({ name, value }) => `${name}: ${value}`).join('\n'), 'read');
  return [titleLine(item), item.text && h('p', withRedactions(item.text)), reads && [reads, h('p.caption', 'read')], await objectViews(view, item)];
}

const CARDS = {
  page: pageCard,
  request: messageCard,
  response: messageCard,
  rows: rowsCard,
  changes: changesCard,
  turn: turnCard,
  frame: async (view, item) => [titleLine(item), item.objects && await image(view, item.objects[0])],
  cast: async (view, item) => [titleLine(item), item.objects && playCast(decode(await view.bundle.bytes(item.objects[0])), view.at - item.at)],
  sent: (view, item) => [titleLine(item), textBlock(indent(item.text), 'stimulus')],
  reading: async (view, item) => [await plainCard(view, item), item.evidence && h('p', 'It read', evidenceLinks(view.player, item))],
};

async function card(view, item) {
  return Object.assign(h('section.part', { 'data-entry': item.preimage[0] }, await (CARDS[item.kind] ?? plainCard)(view, item)), { item });
}

const cards = (view, items) => Promise.all(items.map((item) => card(view, item)));

const cutNote = (what) => h('p.caption.cut', `Earlier ${what} are not shown.`);

function logLines(item) {
  const text = item.kind === 'output' ? item.text ?? '' : `— ${item.state}${item.text ? `: ${item.text}` : ''}`;
  return text.replace(/\n$/, '').split('\n');
}

// logWeight is an item's share of the scrollback. Very long lines count as several, which bounds what a seek fetches.
const logWeight = (item) => Math.max(logLines(item).length, (item.text?.length ?? 0) / LONG_LINE);

function logCard({ items, cut }) {
  const lines = items.filter(({ kind }) => kind !== 'tests').flatMap((item) => logLines(item).map((line) => ({ item, line })));
  if (!lines.length) return null;
  return h('section.part', h('div.line', h('span.kind', 'output')), (cut || lines.length > SCROLLBACK) && cutNote('lines'),
    h('pre.log', { tabindex: 0 }, h('div', lines.slice(-SCROLLBACK).map(({ item, line }) =>
      h('span', { title: `entry ${item.preimage[0]}, ${item.state}, ${clock(item.at)}` }, h('b', `${item.label} `), withRedactions(withoutEscapes(line)))))));
}

// waterfallCard draws requests up to the playhead, with no status until it had come.
function waterfallCard(view, all, cut) {
  const requests = all.slice(-WATERFALL_ROWS);
  if (!requests.length) return null;
  const end = (item) => item.at + (item.took ?? 0);
  const from = requests[0].at;
  const length = Math.max(...requests.map(end), from + 1) - from;
  const note = (cut || all.length > WATERFALL_ROWS) && cutNote('requests');
  return h('section.part', h('div.line', h('span.kind', 'requests')), note, h('div.waterfall', requests.map((item) => {
    const bar = h('i');
    bar.style.marginLeft = `${(99 * (item.at - from)) / length}%`;
    bar.style.width = `${(99 * (Math.min(end(item), view.at) - item.at)) / length}%`;
    const done = end(item) <= view.at && item.state;
    return [h('code', { title: `${item.label}, entry ${item.preimage[0]}` }, item.label), h('strong', done || '…'), h('div', bar), h('span.muted', done && span(item.took ?? 0))];
  })));
}

// joinRequests pairs each request on the network lane with its response.
function joinRequests(items) {
  const requests = [];
  for (const item of items) {
    const open = item.kind === 'response' && requests.find(({ label, state }) => label === item.label && !state);
    if (open) Object.assign(open, { state: item.state, took: item.at - open.at });
    else if (item.kind === 'request') requests.push({ ...item });
  }
  return requests;
}
