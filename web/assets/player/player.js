// The player's state, and painting it.
//
// The playhead belongs to the lead side. In twin mode the other side is shown at
// the same point of the same plan step, at its own time on the broker's clock.

const otherSide = (side) => (side === 'base' ? 'head' : 'base');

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
    this.timeline = new Timeline((at) => this.go({ at }));
    this.outline = new Outline();
    this.onpaint = () => {};
  }

  get bundle() {
    return this.bundles[this.state.lead];
  }

  // go changes the state. Changes that come while painting are painted together.
  go(changes) {
    const state = Object.assign(this.state, changes);
    if (state.mode !== 'twin') state.lead = state.mode;
    state.at = clamp(state.at, 0, this.bundle.manifest.duration);
    this.stale = true;
    return (this.painting ??= this.paintUntilFresh());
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
    this.window = this.windowOf(views, lead, state.zoom);
    await Promise.all([...views.map((view) => this.panes[view.bundle.side].show(view)), this.outline.show(this, views, lead)]);
    this.timeline.show(views, lead, this.window);
    const bodies = views.map(({ bundle }) => this.panes[bundle.side].body);
    if (bodies.length !== this.marked?.length || bodies.some((body, i) => body !== this.marked[i])) markDifferences(panes);
    this.marked = bodies;
    this.onpaint(state, lead);
  }

  async views({ mode, lead: side, at, lane }) {
    const bundle = this.bundles[side];
    // A seek takes as long as its chain of fetches, so the likely segments are asked for at once.
    const forked = lastAtOrBefore(bundle.manifest.trials, 'at', at) + 1;
    for (const likely of mode === 'twin' ? Object.values(this.bundles) : [bundle]) {
      Promise.allSettled([
        ...['chapter', 'oracle'].map((name) => likely.ofTrial(name, forked)),
        ...['chapter', ...(lane === 'step' ? STEP_LANES : [lane])].map((name) => likely.seek(name, at)),
      ]);
    }
    const trial = await bundle.trialAt(at);
    const chaptersOf = (b) => (trial ? b.ofTrial('chapter', trial.number) : []);
    const chapters = await chaptersOf(bundle);
    const lead = { player: this, bundle, lane, at, trial, chapters, chapter: chapters.findLast((chapter) => chapter.at <= at) };
    if (mode !== 'twin') return [lead];
    const twin = this.bundles[otherSide(side)];
    const other = { player: this, bundle: twin, lane, trial: trial && twin.manifest.trials[trial.number - 1], chapters: await chaptersOf(twin) };
    Object.assign(other, align(lead, other.chapters));
    if (lane === 'oracle') other.at = (await this.sameReading(lead, twin)) ?? other.at;
    return side === 'base' ? [lead, other] : [other, lead];
  }

  // Readings come after the plan, so they are paired by obligation.
  async sameReading(lead, twin) {
    const { item } = await lead.bundle.seek('oracle', lead.at);
    return item && (await twin.ofTrial('oracle', item.trial)).find(({ label }) => label === item.label)?.at;
  }

  // windowOf is the span of the timeline: the one asked for, or the next wider that holds the playhead.
  windowOf(views, lead, zoom) {
    const cover = (spans) => [Math.min(...spans.map(({ at }) => at)), Math.max(...spans.map(({ until }) => until))];
    const windows = [
      zoom === 'plan' && cover(views.flatMap(({ chapters }) => chapters)),
      zoom !== 'run' && lead.trial && cover(views.map(({ trial }) => trial)),
    ];
    return windows.find((w) => w && w[0] < w[1] && w[0] <= lead.at && lead.at <= w[1]) ?? [0, Math.max(lead.bundle.manifest.duration, 1)];
  }

  showEvidence({ side = this.state.lead, at }) {
    return this.go({ mode: this.state.mode === 'twin' ? 'twin' : side, lead: side, at, lane: 'step' });
  }

  // showStep goes to the end of a step, or to the trial's first if none is named.
  async showStep(number, step) {
    const sides = this.state.mode === 'twin' ? ['head', 'base'] : [this.state.lead];
    for (const lead of sides) {
      const chapter = (await this.bundles[lead].ofTrial('chapter', number)).find((c) => !step || c.step === step);
      if (chapter) return this.go({ lead, at: chapter.until });
    }
    const { trials, duration } = this.bundle.manifest;
    return this.go({ at: trials[number - 1]?.until ?? duration });
  }

  async stepItem(forward) {
    const { lane, at } = this.state;
    const lanes = lane === 'step' ? STEP_LANES : [lane];
    const near = await Promise.all(lanes.map((name) => (forward ? this.bundle.after(name, at) : this.bundle.before(name, at))));
    const times = near.filter(Boolean).map((item) => item.at);
    if (times.length) await this.go({ at: forward ? Math.min(...times) : Math.max(...times) });
  }

  // stepChapter lands on a chapter's end, where its result is known.
  async stepChapter(forward) {
    const { at } = this.state;
    let chapter = await this.bundle.before('chapter', at + 1);
    if (forward && !(chapter?.until > at)) chapter = await this.bundle.after('chapter', at);
    if (!forward && chapter?.until >= at) chapter = await this.bundle.before('chapter', chapter.at);
    if (chapter) await this.go({ at: chapter.until });
  }
}
