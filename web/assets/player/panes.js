// What one side shows at one moment: a single lane, or everything that its step did.

const ANSWERS = {
  frame: 'here',
  not_started: 'nothing yet',
  gap: 'a gap',
  ended: 'ended',
  absent: 'absent',
};

const ANSWER_TITLES = {
  not_started: 'Nothing has happened yet',
  gap: 'There is a gap here',
  ended: 'This lane has ended',
  absent: 'This lane is absent',
};

const STEP_LANES = ['visual', 'action', 'network', 'server', 'database'];
const RECENT_CARDS = 20;
// A full waterfall has a request and a response for each row, and messages may come between.
const RECENT_MESSAGES = 2 * WATERFALL_ROWS + RECENT_CARDS;

const answerBox = (title, ...detail) => h('p.answer', h('strong', title), detail);

// A scene is what a pane should hold. It is built again only when its key changes.
function scene(view, answer, lists, build) {
  const moving = lists.flat().some((item) => item.kind === 'cast' || item.at + (item.took ?? 0) > view.at && item.kind !== 'ended');
  const ends = lists.map((items) => [items.length, items[0]?.at, items.at(-1)?.at]);
  return { answer, build, key: [view.lane, answer, ends, moving && view.at].join() };
}

// recentOn asks a lane for no more than can be shown of it.
function recentOn(bundle, lane, range, limit) {
  return lane === 'server' ? bundle.recent(lane, range, SCROLLBACK, logWeight) : bundle.recent(lane, range, limit);
}

async function laneScene(view) {
  const { bundle, lane, at, player } = view;
  const { answer, item } = await bundle.seek(lane, at);
  if (!item) {
    const next = await bundle.after(lane, at);
    return scene(view, answer, [next ? [next] : []], () => answerBox(ANSWER_TITLES[answer], bundle.lanes[lane].absent,
      next && h('button.jump', { onclick: () => player.go({ lead: bundle.side, at: next.at }) }, `Go to the next item, at ${clock(next.at)}`)));
  }
  const trial = item.trial ?? 0;
  const range = { from: Math.min(bundle.manifest.trials[trial - 1]?.at ?? 0, item.at), to: at, trial };
  const recent = await recentOn(bundle, lane, range, item.kind === 'waterfall' || item.kind === 'turn' ? WATERFALL_ROWS : RECENT_CARDS);
  return scene(view, answer, [recent.items], () => laneCards(view, item, recent));
}

const cards = (view, items) => Promise.all(items.map((item) => card(view, item)));

async function laneCards(view, item, { items, cut }) {
  const alike = items.filter(({ kind }) => kind === item.kind);
  if (item.kind === 'waterfall') return waterfallCard(view, alike, cut);
  if (item.kind === 'turn') {
    const turns = alike.filter(({ state }) => state === item.state);
    return [(cut || turns.length > RECENT_CARDS) && h('div.part', cutNote('items')), await cards(view, turns.slice(-RECENT_CARDS))];
  }
  if (view.lane === 'visual') return card(view, item);
  // One entry may make several items, such as a fixture's request and response. No seek can part them.
  const now = items.filter(({ at }) => at === item.at).reverse();
  if (view.lane === 'server') return [await cards(view, now.filter(({ kind }) => kind === 'exit')), logCard({ items, cut })];
  const earlier = items.slice(0, -now.length).reverse();
  return [await cards(view, now), (earlier.length > 0 || cut) && h('section.part', h('div.line', h('span.kind', 'earlier')),
    earlier.map((other) => h('button.entry', { onclick: () => view.player.go({ lead: view.bundle.side, at: other.at }) },
      h('code', `${clock(other.at)}  ${other.kind}  ${other.label}  ${other.state ?? ''}`))), cut && cutNote('items'))];
}

async function stepScene(view) {
  const { bundle, at, chapter } = view;
  if (view.skipped) return { answer: 'gap', key: `skipped ${view.skipped}`, build: () => answerBox(`This twin never reached the step ${view.skipped}`) };
  if (!chapter) {
    const log = await recentOn(bundle, 'server', { from: view.trial && view.trial.at <= at ? view.trial.at : 0, to: at });
    return scene(view, 'not_started', [log.items], () => [h('p.part.muted', 'No step has begun.'), logCard(log)]);
  }
  const range = { from: chapter.at, to: Math.min(at, chapter.until), trial: chapter.trial };
  const lanes = await Promise.all(STEP_LANES.map((lane) => recentOn(bundle, lane, range, lane === 'network' ? RECENT_MESSAGES : RECENT_CARDS)));
  return scene(view, 'frame', [[chapter], ...lanes.map(({ items }) => items)], () => stepCards(view, range.to === chapter.until, lanes));
}

function stepCards(view, over, [visual, action, network, server, database]) {
  const { bundle, chapter } = view;
  const last = ({ items }, wanted) => cards(view, items.filter(wanted).slice(-1));
  const ended = action.items.findLast(({ kind }) => kind === 'ended');
  const ofPage = ({ clock }) => clock === 'browser';
  const messages = network.items.filter((item) => !ofPage(item) && (item.kind !== 'request' || item.objects));
  const lost = STEP_LANES.filter((lane) => bundle.lanes[lane].collected);
  return Promise.all([
    h('section.part', titleLine({ ...chapter, state: over ? chapter.state : 'running' }), ended?.text && h('p', ended.text)),
    lost.length > 0 && h('p.notice.plain', `Artifacts have been collected, so these lanes are absent: ${lost.join(', ')}.`),
    last(visual, ({ kind }) => kind !== 'waterfall'),
    last(action, ({ kind }) => kind === 'page'),
    cards(view, messages.slice(-RECENT_CARDS).reverse()),
    messages.length > RECENT_CARDS && h('div.part', cutNote('messages')),
    waterfallCard(view, joinRequests(network.items.filter(ofPage)), network.cut),
    last(server, ({ kind }) => kind === 'exit'),
    database.cut && h('div.part', cutNote('results')),
    cards(view, database.items),
    logCard({ ...server, items: server.items.filter(({ kind }) => kind !== 'exit') }),
  ]);
}

class Pane {
  constructor(side) {
    this.time = h('time');
    this.body = h('div');
    this.element = h(`section.card.pane.${side}`, { 'aria-label': side.toUpperCase() }, h('header', sideLabel(side), this.time), this.body);
  }

  // show paints nothing until every object in the scene has been verified.
  async show(view) {
    try {
      const { key, answer, build } = await (view.lane === 'step' ? stepScene(view) : laneScene(view));
      if (key !== this.key) this.paint(key, answer, await build());
    } catch (error) {
      this.refuse(error);
    }
    this.time.textContent = clock(view.at);
  }

  refuse(error) {
    this.paint(null, error instanceof Mismatch ? 'mismatch' : 'error', h('p.notice.unsure', { role: 'alert' }, error.message));
  }

  paint(key, answer, content) {
    const body = h('div.body', [content]);
    this.body.replaceWith(body);
    Object.assign(this, { key, body });
    this.element.dataset.answer = answer;
  }
}
