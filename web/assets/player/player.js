// The player's state, and painting it.
//
// The playhead belongs to the lead side. In twin mode the other side is shown at
// the same point of the same plan step, or at the like of the lead's item, at its
// own time on the broker's clock. The state has a trial once the reader has chosen one.

const otherSide = (side) => (side === 'base' ? 'head' : 'base');

// The other lanes flow, and have no one item to match.
const MATCHED_LANES = ['action', 'network', 'database', 'artifact', 'oracle'];

// align finds where another side stood when the lead stood at a moment.
function align(lead, chapters) {
  if (!lead.chapter) return { at: Math.min(lead.at, (chapters[0]?.at ?? Infinity) - 1) };
  const chapter = chapters.find(({ step }) => step === lead.chapter.step);
  if (!chapter) return { at: chapters.at(-1)?.until ?? lead.at, skipped: lead.chapter.step };
  const { at, until } = lead.chapter;
  if (lead.at < until) return { chapter, at: Math.round(chapter.at + ((chapter.until - chapter.at) * (lead.at - at)) / (until - at)) };
  // Past the last step there is no plan to align by, so both keep the broker's time.
  const last = lead.chapter === lead.chapters.at(-1) && lead.at > until;
  return { chapter, at: last ? Math.max(lead.at, chapter.until) : chapter.until };
}

class Player {
  constructor(bundles) {
    const sides = Object.keys(bundles);
    this.bundles = bundles;
    this.modes = sides.length > 1 ? ['base', 'twin', 'head'] : sides;
    this.state = { mode: sides.length > 1 ? 'twin' : sides[0], lead: sides.at(-1), at: 0, lane: 'step', zoom: 'plan' };
    this.panes = Object.fromEntries(sides.map((side) => [side, new Pane(side)]));
    this.timeline = new Timeline((at) => this.scrub(at));
    this.outline = new Outline();
    this.tests = new TestList();
    this.onpaint = this.onjump = () => {};
  }

  get bundle() {
    return this.bundles[this.state.lead];
  }

  // go changes the state. Changes that come while painting are painted together.
  go(changes) {
    const state = Object.assign(this.state, changes);
    if ('at' in changes) state.trial = changes.trial;
    if (state.mode !== 'twin') state.lead = state.mode;
    state.at = clamp(state.at, 0, this.bundle.manifest.duration);
    this.stale = true;
    return (this.painting ??= this.paintUntilFresh());
  }

  // jump is the reader's choice of a moment, where playing stops.
  jump(changes) {
    this.onjump();
    return this.go(changes);
  }

  // scrub moves within the timeline, and so stays in its trial unless it spans the run.
  scrub(at) {
    return this.go({ at, trial: this.extentTrial });
  }

  // showMode gives a twin that is shown alone the pane that it had beside the other.
  async showMode(mode) {
    if (mode === 'twin' || mode === this.state.lead) return this.go({ mode });
    const view = (await this.views({ ...this.state, mode: 'twin' })).find(({ bundle }) => bundle.side === mode);
    return this.go({ mode, at: view.at, trial: view.ofRun ? undefined : view.trial?.number });
  }

  async paintUntilFresh() {
    $('player').setAttribute('aria-busy', true);
    while (this.stale) {
      this.stale = false;
      await this.paint({ ...this.state }).catch((error) => this.refuse(error));
    }
    this.painting = null;
    $('player').setAttribute('aria-busy', false);
  }

  refuse(error) {
    for (const pane of Object.values(this.panes)) pane.refuse(error);
  }

  async paint(state) {
    const panes = (state.mode === 'twin' ? ['base', 'head'] : [state.lead]).map((side) => this.panes[side].element);
    if (panes.length !== $('panes').children.length || panes[0] !== $('panes').firstChild) $('panes').replaceChildren(...panes);
    const views = await this.views(state);
    const lead = views.find(({ bundle }) => bundle.side === state.lead);
    const extent = this.extentOf(views, lead, state.zoom);
    this.extent = extent ?? [0, Math.max(lead.bundle.manifest.duration, 1)];
    this.extentTrial = extent && lead.trial.number;
    this.trial = lead.trial;
    await Promise.all([...views.map((view) => this.panes[view.bundle.side].show(view)), this.outline.show(this, views, lead)]);
    await this.tests.show(views.map(({ bundle }) => ({ bundle, item: this.panes[bundle.side].tests })).filter(({ item }) => item));
    this.timeline.show(views, lead, this.extent);
    const bodies = views.map(({ bundle }) => this.panes[bundle.side].body);
    if (bodies.length !== this.marked?.length || bodies.some((body, i) => body !== this.marked[i])) await markDifferences(views, panes);
    this.marked = bodies;
    this.onpaint(state, lead);
  }

  async views({ mode, lead: side, at, lane, trial: pinned }) {
    const bundle = this.bundles[side];
    // A seek takes as long as its chain of fetches, so the likely segments are asked for at once.
    const forked = pinned ?? lastAtOrBefore(bundle.manifest.trials, 'at', at) + 1;
    for (const likely of mode === 'twin' ? Object.values(this.bundles) : [bundle]) {
      Promise.allSettled([
        ...['chapter', 'oracle'].map((name) => likely.ofTrial(name, forked)),
        ...['chapter', ...(lane === 'step' ? STEP_LANES : [lane])].map((name) => likely.seek(name, at)),
      ]);
    }
    const { item } = lane === 'step' ? {} : await bundle.seek(lane, at, pinned);
    const trial = bundle.manifest.trials[(pinned ?? item?.trial) - 1] ?? await bundle.trialAt(at);
    const chaptersOf = (b) => (trial ? b.steps(trial.number) : []);
    const chapters = await chaptersOf(bundle);
    const lead = { player: this, bundle, lane, at, pinned, trial, chapters, chapter: chapters.findLast((chapter) => chapter.at <= at) };
    if (mode !== 'twin') return [lead];
    const twin = this.bundles[otherSide(side)];
    const other = { ...lead, bundle: twin, pinned: pinned ?? item?.trial, trial: trial && twin.manifest.trials[trial.number - 1], chapter: undefined, chapters: await chaptersOf(twin) };
    // What belongs to neither twin is in both bundles, at one time.
    other.ofRun = Boolean(item) && !item.trial;
    if (!other.ofRun) Object.assign(other, align(lead, other.chapters));
    if (item?.trial && MATCHED_LANES.includes(lane)) {
      const like = await counterpart(bundle, lane, item, twin, item.trial);
      Object.assign(other, like ? { at: like.at } : { unmatched: true });
    }
    return side === 'base' ? [lead, other] : [other, lead];
  }

  // extentOf is the span of the timeline: the one asked for, or the next wider that holds the playhead. It is undefined for the whole run.
  extentOf(views, lead, zoom) {
    const cover = (spans) => [Math.min(...spans.map(({ at }) => at)), Math.max(...spans.map(({ until }) => until))];
    const extents = [
      zoom === 'plan' && cover(views.flatMap(({ chapters }) => chapters)),
      zoom !== 'run' && lead.trial && cover(views.map(({ trial }) => trial)),
    ];
    return extents.find((w) => w && w[0] < w[1] && w[0] <= lead.at && lead.at <= w[1]);
  }

  showEvidence({ side = this.state.lead, at }, trial) {
    return this.jump({ mode: this.state.mode === 'twin' ? 'twin' : side, lead: side, at, trial, lane: 'step' });
  }

  // showStep goes to the end of a step, or to the trial's first if none is named.
  async showStep(trial, step) {
    const sides = this.state.mode === 'twin' ? ['head', 'base'] : [this.state.lead];
    for (const lead of sides) {
      const chapter = (await this.bundles[lead].steps(trial)).find((c) => !step || c.step === step);
      if (chapter) return this.go({ lead, at: chapter.until, trial });
    }
    const { trials, duration } = this.bundle.manifest;
    return this.go(trials[trial - 1] ? { at: trials[trial - 1].until, trial } : { at: duration });
  }

  // throughTrials returns the first thing found from the playhead on, going one way, one trial after another.
  async throughTrials(forward, find) {
    let from = this.state.at;
    for (let number = this.trial?.number; this.bundle.manifest.trials[number - 1]; number += forward ? 1 : -1) {
      const found = await find(from, number);
      if (found) return found;
      from = forward ? -1 : Infinity;
    }
  }

  async stepItem(forward) {
    const { lane, at } = this.state;
    const nearest = async (from, trial) => {
      const near = await Promise.all((lane === 'step' ? STEP_LANES : [lane]).map((name) => this.bundle[forward ? 'after' : 'before'](name, from, trial)));
      return near.filter(Boolean).sort((a, b) => a.at - b.at).at(forward ? 0 : -1);
    };
    const byTrial = lane === 'step' && this.trial?.at <= at;
    const item = byTrial ? await this.throughTrials(forward, nearest) ?? await nearest(at, 0) : await nearest(at);
    if (item) await this.go({ at: item.at, trial: item.trial });
  }

  // stepChapter lands on a chapter's end, where its result is known.
  async stepChapter(forward) {
    const chapter = await this.throughTrials(forward, async (from, number) => {
      const steps = await this.bundle.steps(number);
      return forward ? steps.find(({ until }) => until > from) : steps.findLast(({ until }) => until < from);
    });
    if (chapter) await this.go({ at: chapter.until, trial: chapter.trial });
  }
}
