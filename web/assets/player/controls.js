// Buttons, keys, the address bar, and starting up.

const FIT_MS = 10e3;
const VIEWS = ['step', ...LANES];

// usesKey says that a control needs the key itself. It gets it from someone who tabbed there, and not after a click.
const usesKey = ({ target, key }) => (target.matches('pre, .scroll') ? /^(Arrow|Home|End| )/.test(key) : key === ' ' && target.matches('button, summary, select'));

class Controls {
  constructor(player) {
    this.player = player;
    const choices = (names, choose, label) => names.map((name) => h('button', { value: name, onclick: () => choose(name) }, label(name)));
    $('modes').append(...choices(player.modes, (mode) => this.act(() => player.showMode(mode)), (mode) => (mode === 'twin' ? 'Both' : mode.toUpperCase())));
    $('views').append(...choices(VIEWS, (lane) => player.go({ lane }), (lane) => lane[0].toUpperCase() + lane.slice(1)));
    const { trials } = player.bundle.manifest;
    $('trial').append(...trials.map(({ number, name }) => h('option', { value: number }, name)));
    $('trial').hidden = !trials.length;

    $('play').onclick = () => this.toggle();
    $('previous').onclick = () => this.act(() => player.stepChapter(false));
    $('next').onclick = () => this.act(() => player.stepChapter(true));
    $('trial').onchange = ({ target }) => this.act(() => player.showStep(Number(target.value)));
    $('zoom').onchange = ({ target }) => player.go({ zoom: target.value });
    $('scrubber').oninput = ({ target }) => player.scrub(Number(target.value));
    $('link').onclick = () => this.copyLink();
    addEventListener('keydown', (event) => this.key(event));
    addEventListener('pointerdown', () => { this.tabbed = false; });
    addEventListener('hashchange', () => this.follow());
    player.onpaint = (state, lead) => this.reflect(state, lead);
    player.onjump = () => this.pause();
  }

  // act pauses, and runs moves in turn so that quick key presses each count.
  act(move) {
    this.pause();
    this.moves = Promise.resolve(this.moves).then(move).catch((error) => this.player.refuse(error));
    return this.moves;
  }

  key(event) {
    const { player } = this;
    this.tabbed ||= event.key === 'Tab';
    if (event.ctrlKey || event.metaKey || event.altKey || (this.tabbed && usesKey(event))) return;
    const moves = {
      ArrowLeft: () => player.stepItem(false),
      ArrowRight: () => player.stepItem(true),
      '[': () => player.stepChapter(false),
      ']': () => player.stepChapter(true),
      Home: () => player.scrub(player.extent[0]),
      End: () => player.scrub(player.extent[1]),
    };
    if (moves[event.key]) this.act(moves[event.key]);
    else if (/^[0-8]$/.test(event.key)) player.go({ lane: VIEWS[event.key] });
    else if (event.key === ' ') this.toggle();
    else return;
    event.preventDefault();
    // Browsers let some controls act on a key whatever the page says.
    if (!this.tabbed) event.target.blur();
  }

  toggle() {
    if (this.frame) return this.pause();
    const { player } = this;
    if (!player.extent) return;
    const [from, to] = player.extent;
    const trial = player.extentTrial;
    if (player.state.at >= to) player.go({ at: from, trial });
    let last = performance.now();
    const tick = () => {
      const now = performance.now();
      const speed = $('speed').value;
      const perMillisecond = speed === 'fit' ? (to - from) / FIT_MS : speed * 1e3;
      player.go({ at: Math.min(Math.ceil(player.state.at + (now - last) * perMillisecond), to), trial });
      last = now;
      if (player.state.at < to) this.frame = requestAnimationFrame(tick);
      else this.pause();
    };
    this.frame = requestAnimationFrame(tick);
    $('play').textContent = 'Pause';
  }

  pause() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    $('play').textContent = 'Play';
  }

  reflect(state, lead) {
    for (const button of $('modes').children) button.setAttribute('aria-pressed', button.value === state.mode);
    for (const button of $('views').children) {
      button.setAttribute('aria-pressed', button.value === state.lane);
      button.toggleAttribute('data-absent', Boolean(lead.bundle.lanes[button.value]?.absent));
    }
    const [min, max] = this.player.extent;
    Object.assign($('scrubber'), { min, max, value: this.player.state.at, ariaValueText: clock(state.at) });
    $('clock').textContent = clock(state.at);
    $('trial').value = lead.trial?.number;
    $('zoom').value = state.zoom;
    // Browsers limit how often the address may change.
    clearTimeout(this.addressTimer);
    this.addressTimer = setTimeout(() => history.replaceState(null, '', this.link()), 200);
  }

  link() {
    const { mode, lead, at, lane, zoom, trial } = this.player.state;
    return new URL(`#${new URLSearchParams({ side: mode, lead, t: at, lane, zoom, ...trial && { trial } })}`, location.href).href;
  }

  async copyLink() {
    const copied = await navigator.clipboard.writeText(this.link()).then(() => true, () => false);
    $('link').textContent = copied ? 'Copied' : 'Copy the address bar';
    setTimeout(() => { $('link').textContent = 'Copy link'; }, 2000);
  }

  // follow goes to the moment in the address. Without one, it goes to where the twins first differ.
  follow() {
    const { player } = this;
    clearTimeout(this.addressTimer);
    const asked = new URLSearchParams(location.hash.slice(1));
    const pick = (name, valid, otherwise) => (valid.includes(asked.get(name)) ? asked.get(name) : otherwise);
    const mode = pick('side', player.modes, player.state.mode);
    Object.assign(player.state, {
      mode,
      lead: mode === 'twin' ? pick('lead', ['base', 'head'], 'head') : mode,
      lane: pick('lane', VIEWS, 'step'),
      zoom: pick('zoom', ['plan', 'trial', 'run'], 'plan'),
    });
    const { trial, step } = $('player').dataset;
    const at = Number.parseInt(asked.get('t'), 10);
    const named = player.bundle.manifest.trials[asked.get('trial') - 1]?.number;
    return this.act(() => (Number.isNaN(at) ? player.showStep(Number(trial ?? 1), step) : player.go({ at, trial: named })));
  }
}

function describeBundle({ side, digest, manifest }, address) {
  const { fidelity, clocks, ledger, projector, disagreements } = manifest;
  if (disagreements) {
    $('notices').append(h('div.notice.unsure', h('strong', `The view of ${side.toUpperCase()} is inconclusive.`),
      ' The projection and the ledger disagree. The ledger, the bundle and the verdict are unchanged.', h('ul', disagreements.map((text) => h('li', text)))));
  }
  $('about').append(pairs([
    [sideLabel(side), address && h('a', { href: `${address}/bundles/${side}/export` }, 'Export this side alone')],
    ['Bundle', h('code', `sha256:${digest}`)],
    ['Ledger root', h('code', ledger)],
    ['Projector', `version ${projector}`],
    ['Visual fidelity', [h('strong', fidelity.level), ' ', fidelity.reason]],
    ...clocks.map(({ source, alignment, method }) => [`Clock: ${source}`, [h('strong', alignment), ' ', method]]),
  ]));
}

async function start() {
  const address = $('player').dataset.address;
  const sources = address
    ? ['base', 'head'].map((side) => new ServedSource(`${address}/bundles/${side}`))
    : Array.from(document.querySelectorAll('meta[name=certus-bundle]'), ({ content }) => new EmbeddedSource(content));
  try {
    const bundles = await Promise.all(sources.map((source) => Bundle.open(source)));
    for (const bundle of bundles) describeBundle(bundle, address);
    const player = new Player(Object.fromEntries(bundles.map((bundle) => [bundle.side, bundle])));
    $('panes').append(...Object.values(player.panes).map(({ element }) => element));
    await new Controls(player).follow();
    performance.mark('painted');
  } catch (error) {
    $('player').replaceChildren(h('p.notice.unsure', { role: 'alert' }, error.message));
  }
}

addEventListener('DOMContentLoaded', start);
