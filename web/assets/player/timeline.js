// The eight lanes drawn on the broker's clock, with BASE above HEAD in each.

const TRACK_WIDTH = 1000;
const TICK_WIDTH = 1.6;
// Past this many segments in view, a lane is drawn from the manifest alone.
const DRAWN_SEGMENTS = 4;

class Timeline {
  constructor(onSeek) {
    this.axis = h('span.axis');
    this.tracks = h('div.tracks');
    this.rows = LANES.map((lane) => ({
      lane,
      name: h('span', lane),
      track: svg('svg', { viewBox: `0 0 ${TRACK_WIDTH} 2`, preserveAspectRatio: 'none', 'aria-hidden': true }),
      says: h('span.says'),
    }));
    this.playheads = { base: h('div.playhead.base'), head: h('div.playhead.head') };
    this.tracks.append(...this.rows.map(({ track }) => track), ...Object.values(this.playheads));
    $('lanes').append(h('span'), this.axis, h('span'), this.tracks, ...this.rows.flatMap(({ name, says }) => [name, says]));

    const drag = (event) => {
      if (event.buttons !== 1 || !this.extent) return;
      this.tracks.setPointerCapture(event.pointerId);
      const { left, width } = this.tracks.getBoundingClientRect();
      const [from, to] = this.extent;
      onSeek(Math.round(from + (to - from) * clamp((event.clientX - left) / width, 0, 1)));
    };
    this.tracks.onpointerdown = this.tracks.onpointermove = drag;
  }

  fraction(at, [from, to] = this.extent) {
    return clamp((at - from) / (to - from), 0, 1);
  }

  // show moves the playheads at once. The lanes need more segments than the panes
  // do, so they follow when they can.
  show(views, lead, extent) {
    if (String(extent) !== String(this.extent)) {
      this.axis.replaceChildren(...[0, 1, 2, 3, 4].map((i) => h('span', clock(extent[0] + ((extent[1] - extent[0]) * i) / 4).slice(0, -3))));
    }
    this.extent = extent;
    for (const [side, playhead] of Object.entries(this.playheads)) {
      const view = views.find(({ bundle }) => bundle.side === side);
      playhead.hidden = !view;
      if (view) playhead.style.left = `${100 * this.fraction(view.at)}%`;
    }
    this.wanted = { views, lead, extent };
    this.filling ??= this.fillUntilFresh();
  }

  async fillUntilFresh() {
    for (let shown; shown !== this.wanted;) {
      await new Promise((resolve) => setTimeout(resolve));
      await this.fill((shown = this.wanted));
    }
    this.filling = null;
  }

  async fill({ views, lead, extent }) {
    const key = [...extent, ...views.map(({ bundle }) => bundle.side)].join();
    const changed = key !== this.key;
    this.key = key;
    await Promise.all(this.rows.map(async (row) => {
      row.name.classList.toggle('selected', row.lane === lead.lane);
      if (changed) row.track.replaceChildren();
      try {
        const { answer } = await lead.bundle.seek(row.lane, lead.at, lead.pinned);
        const { level } = lead.bundle.manifest.fidelity;
        row.says.textContent = ANSWERS[answer] + (row.lane === 'visual' && level === 'sparse' ? ' (sparse)' : '');
        if (changed) row.track.append(...await Promise.all(views.map(({ bundle }, i) => this.draw(bundle, row.lane, extent, i, views.length))));
      } catch (error) {
        row.says.textContent = error instanceof Mismatch ? 'mismatch' : 'unreadable';
      }
    }));
  }

  async draw(bundle, lane, extent, index, count) {
    const [from, to] = extent;
    // A chapter that begins before the extent may reach into it.
    const { segments } = bundle.lanes[lane];
    const visible = segments.filter(({ first, last }, i) => first <= to && (lane === 'chapter' ? segments[i + 1]?.first ?? to : last) >= from);
    let spans = visible.map(({ first, last }) => [first, last]);
    if (visible.length <= DRAWN_SEGMENTS) {
      const items = (await Promise.all(visible.map((segment) => bundle.items(segment)))).flat();
      spans = items.map((item) => [item.at, lane === 'chapter' ? item.until : item.at + (lane === 'visual' && item.took || 0)]);
    }
    const height = 2 / count;
    const marks = new Set(spans.filter(([start, end]) => start <= to && end >= from).map(([start, end]) => {
      const x = Math.min(this.fraction(start, extent) * TRACK_WIDTH, TRACK_WIDTH - TICK_WIDTH);
      const width = Math.max(this.fraction(end, extent) * TRACK_WIDTH - x - 1, TICK_WIDTH).toFixed(1);
      return `M${x.toFixed(0)} ${index * height + 0.1}h${width}v${height - 0.2}h-${width}z`;
    }));
    return svg('path', { class: bundle.side, d: [...marks].join('') });
  }
}
