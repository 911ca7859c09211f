// The trial's steps and readings, beside the panes.

const READING_WORDS = { satisfied: 'passes', refuted: 'fails' };

// differences names what a step showed on one twin and not on the other.
function differences(base, head) {
  if (!base || !head) return ['reached by one twin only'];
  const values = (chapter) => new Map((chapter.fields ?? []).map(({ name, value }) => [name, value]));
  const [a, b] = [values(base), values(head)];
  return [...new Set([...a.keys(), ...b.keys()])].filter((name) => a.get(name) !== b.get(name));
}

// onlyVaries reports whether a step's two chapters differ by nothing but chance. A chapter has only
// hashes, and a body may hold an ID and a real change, so the step's panes are built off the page.
async function onlyVaries(views, chapters) {
  for (const [i, view] of views.entries()) {
    const repeats = await Promise.all(otherRepeats(view).map(({ number }) => view.bundle.steps(number)));
    const varied = repeats.flat().filter(({ step }) => step === chapters[i].step).flatMap((again) => differences(chapters[i], again));
    if (!differences(...chapters).every((name) => name !== 'result' && varied.includes(name))) return false;
  }
  const ends = views.map((view, i) => ({ ...view, lane: 'step', chapter: chapters[i], at: chapters[i].until, skipped: undefined }));
  const panes = ends.map(({ bundle }) => new Pane(bundle.side));
  await Promise.all(panes.map((pane, i) => pane.show(ends[i])));
  await markDifferences(ends, panes.map(({ element }) => element));
  const shows = (selector) => panes.some(({ element }) => element.querySelector(selector));
  return shows('.varies') && !shows('.differs, .only, .cut');
}

// bySide joins the sides' items under a key: [{base: item, head: item}], in the order first seen.
function bySide(views, lists, key) {
  const joined = new Map();
  lists.forEach((items, i) => {
    for (const item of items) joined.set(item[key], { ...joined.get(item[key]), [views[i].bundle.side]: item });
  });
  return [...joined.values()];
}

class Outline {
  async show(player, views, lead) {
    const key = [lead.trial?.number, ...views.map(({ bundle }) => bundle.side)].join();
    try {
      if (key !== this.key) $('outline').replaceChildren(await this.build(player, views, lead.trial));
      this.key = key;
    } catch (error) {
      this.key = null;
      $('outline').replaceChildren(h('p.notice.unsure', error.message));
    }
    const current = [...$('outline').querySelectorAll('[data-step]')].find((button) => button.dataset.step === lead.chapter?.step);
    if (current === this.current) return;
    this.current?.removeAttribute('aria-current');
    current?.setAttribute('aria-current', true);
    this.current = current;
    requestAnimationFrame(() => this.reveal());
  }

  // reveal scrolls the list of steps, and never the page.
  reveal() {
    const list = this.current?.offsetParent;
    if (!list) return;
    const { offsetTop, offsetHeight } = this.current;
    list.scrollTop = clamp(list.scrollTop, offsetTop + offsetHeight - list.clientHeight, offsetTop);
  }

  async build(player, views, trial) {
    if (!trial) return h('p.muted', 'No twins were forked, so no plan was executed.');
    const readings = await Promise.all(views.map(({ bundle }) => bundle.ofTrial('oracle', trial.number)));
    const paired = views.length > 1 && views.every((view) => hasTwin(view.trial));
    const steps = bySide(views, views.map(({ chapters }) => chapters), 'step').map((sides) => this.step(player, sides, paired && views));
    const read = bySide(views, readings, 'label').map((sides) => this.reading(player, sides));
    return h('div', h('p', trial.sentence),
      h('h3', 'Steps'), steps.length ? h('ol.card', steps) : h('p.muted', 'None was executed.'),
      read.length > 0 && [h('h3', 'Oracle readings'), h('ul.card', read)]);
  }

  // step takes the twins' views if they are to be compared.
  step(player, sides, views) {
    const lead = sides.head ? 'head' : 'base';
    const chapter = sides[lead];
    const differ = views ? differences(sides.base, sides.head) : [];
    const badge = differ.length > 0 && h('span.status.unsure', { title: differ.join(', ') }, 'differs');
    if (badge && sides.base && sides.head) this.soften(badge, views, [sides.base, sides.head]);
    return h('li', h('button.entry', { 'data-step': chapter.step, onclick: () => player.jump({ lead, at: chapter.until, trial: chapter.trial }) },
      badge, h('strong', chapter.step), h('code', chapter.label)));
  }

  // soften checks badges one at a time, after the panes are painted. One that cannot be checked stays.
  soften(badge, views, chapters) {
    this.softening = Promise.resolve(this.softening).then(async () => {
      await views[0].player.painting;
      if (badge.isConnected && await onlyVaries(views, chapters)) {
        badge.replaceWith(h('span.status.plain', { title: 'It differs only in what also varies between repeats' }, 'varies'));
      }
    }).catch(() => {});
  }

  reading(player, sides) {
    return h('li.reading', h('strong', (sides.head ?? sides.base).label), Object.entries(sides).map(([side, item]) =>
      h('div', sideLabel(side), ` ${READING_WORDS[item.state] ?? item.state}`, item.evidence && ' on', evidenceLinks(player, item))));
  }
}
