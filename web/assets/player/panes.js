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
const RECENT_ITEMS = 100;
const RECENT_CARDS = 20;

const answerBox = (title, ...detail) => h('p.answer', h('strong', title), detail);

// A scene is what a pane should hold. It is built again only when its key changes.
function scene(view, answer, items, build) {
  const moving = items.some((item) => item.kind === 'cast' || item.at + (item.took ?? 0) > view.at && item.kind !== 'ended');
  return { answer, build, key: [view.lane, answer, items.length, items[0]?.at, items.at(-1)?.at, moving && view.at].join() };
}

async function laneScene(view) {
  const { bundle, lane, at, player } = view;
  const { answer, item } = await bundle.seek(lane, at);
  if (!item) {
    const next = await bundle.after(lane, at);
    return scene(view, answer, next ? [next] : [], () => answerBox(ANSWER_TITLES[answer], bundle.lanes[lane].absent,
      next && h('button.jump', { onclick: () => player.go({ lead: bundle.side, at: next.at }) }, `Go to the next item, at ${clock(next.at)}`)));
  }
  const from = lane === 'oracle' ? 0 : Math.min(bundle.manifest.trials[item.trial - 1]?.at ?? 0, item.at);
  const recent = (await bundle.between(lane, from, at, RECENT_ITEMS)).filter(({ trial }) => trial === item.trial);
  return scene(view, answer, recent, () => laneCards(view, item, recent));
}

async function laneCards(view, item, recent) {
  const alike = recent.filter(({ kind }) => kind === item.kind);
  if (item.kind === 'waterfall') return waterfallCard(view, alike);
  if (item.kind === 'turn') return Promise.all(alike.filter(({ state }) => state === item.state).slice(-RECENT_CARDS).map((turn) => card(view, turn)));
  if (view.lane === 'server') return [item.kind === 'exit' && await card(view, item), logCard(recent)];
  const earlier = recent.slice(0, -1).slice(-RECENT_CARDS).reverse();
  return [await card(view, item), view.lane !== 'visual' && earlier.length > 0 && h('section.part', h('div.line', h('span.kind', 'earlier')),
    earlier.map((other) => h('button.entry', { onclick: () => view.player.go({ lead: view.bundle.side, at: other.at }) },
      h('code', `${clock(other.at)}  ${other.kind}  ${other.label}  ${other.state ?? ''}`))))];
}

async function stepScene(view) {
  const { bundle, at, chapter } = view;
  if (view.skipped) return { answer: 'gap', key: `skipped ${view.skipped}`, build: () => answerBox(`This twin never reached the step ${view.skipped}`) };
  if (!chapter) {
    const from = view.trial && view.trial.at <= at ? view.trial.at : 0;
    const log = await bundle.between('server', from, at, RECENT_ITEMS);
    return scene(view, 'not_started', log, () => [h('p.part.muted', 'No step has begun.'), logCard(log)]);
  }
  const to = Math.min(at, chapter.until);
  const lanes = await Promise.all(STEP_LANES.map((lane) => bundle.between(lane, chapter.at, to, RECENT_ITEMS)));
  const [visual, action, network, server, database] = lanes.map((items) => items.filter(({ trial }) => trial === chapter.trial));
  return scene(view, 'frame', [chapter, ...lanes.flat()], () => {
    const cards = (items) => Promise.all(items.slice(-RECENT_CARDS).map((item) => card(view, item)));
    const ended = action.findLast(({ kind }) => kind === 'ended');
    const page = network.filter((item) => item.clock === 'browser');
    const lost = STEP_LANES.filter((lane) => bundle.lanes[lane].collected);
    return Promise.all([
      h('section.part', titleLine({ ...chapter, state: to === chapter.until ? chapter.state : 'running' }), ended?.text && h('p', ended.text)),
      lost.length > 0 && h('p.notice.plain', `Artifacts have been collected, so these lanes are absent: ${lost.join(', ')}.`),
      cards(visual.filter(({ kind }) => kind !== 'waterfall').slice(-1)),
      cards(action.filter(({ kind }) => kind === 'page').slice(-1)),
      cards(network.filter((item) => !page.includes(item) && (item.kind !== 'request' || item.objects)).reverse()),
      waterfallCard(view, joinRequests(page)),
      cards(server.filter(({ kind }) => kind === 'exit').slice(-1)),
      cards(database),
      logCard(server.filter(({ kind }) => kind !== 'exit')),
    ]);
  });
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
