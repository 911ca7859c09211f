// One side's bundle. Segments are fetched as they are needed.

const LANES = ['visual', 'action', 'network', 'server', 'database', 'artifact', 'oracle', 'chapter'];
const PROJECTOR = 2;
const CACHED_OBJECTS = 400;

// lastAtOrBefore returns the index of the last element whose key is at most at, or -1.
function lastAtOrBefore(list, key, at) {
  let low = 0;
  for (let high = list.length; low < high;) {
    const middle = (low + high) >> 1;
    if (list[middle][key] <= at) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

const spansTrial = ({ trials }, number) => trials[0] <= number && number <= trials[1];

class Bundle {
  static async open(source) {
    const { digest, bytes } = await source.manifest();
    const manifest = JSON.parse(decode(await verified(bytes, digest)));
    if (manifest.projector !== PROJECTOR) throw new Error(`This player cannot read projector ${manifest.projector}. Reload the page.`);
    return new Bundle(source, digest, manifest);
  }

  constructor(source, digest, manifest) {
    Object.assign(this, { source, digest, manifest, side: manifest.side, cache: new Map() });
    this.lanes = Object.fromEntries(manifest.lanes.map((lane) => [lane.name, { segments: [], ...lane }]));
  }

  // cached keeps the most recently used results, and no failure.
  cached(key, make) {
    const promise = this.cache.get(key) ?? make().catch((error) => {
      this.cache.delete(key);
      throw error;
    });
    this.cache.delete(key);
    this.cache.set(key, promise);
    if (this.cache.size > CACHED_OBJECTS) this.cache.delete(this.cache.keys().next().value);
    return promise;
  }

  async fetch(sha256) {
    return verified(await this.source.object(sha256), sha256);
  }

  async bytes(object) {
    return object.size ? this.cached(object.sha256, () => this.fetch(object.sha256)) : new Uint8Array();
  }

  items(segment) {
    return this.cached(`items ${segment.sha256}`, async () => JSON.parse(decode(await this.fetch(segment.sha256))));
  }

  // seek gives one of the five answers, as Bundle.Seek does in Go.
  async seek(lane, at) {
    const { absent, segments } = this.lanes[lane];
    if (absent) return { answer: 'absent' };
    const s = lastAtOrBefore(segments, 'first', at);
    if (s < 0) return { answer: 'not_started' };
    const items = await this.items(segments[s]);
    const i = lastAtOrBefore(items, 'at', at);
    if (at <= items[i].until) return { answer: 'frame', item: items[i] };
    return { answer: s === segments.length - 1 && i === items.length - 1 ? 'ended' : 'gap' };
  }

  // recent returns the last items from one moment through another, of one trial if it is
  // given, until their weights reach the limit. Cut says that there were earlier ones.
  async recent(lane, { from, to, trial }, limit, weigh = () => 1) {
    const { segments } = this.lanes[lane];
    const items = [];
    let weight = 0;
    for (let s = lastAtOrBefore(segments, 'first', to); s >= 0 && segments[s].last >= from; s--) {
      if (trial !== undefined && !spansTrial(segments[s], trial)) continue;
      const all = await this.items(segments[s]);
      for (let i = lastAtOrBefore(all, 'at', to); i >= 0 && all[i].at >= from; i--) {
        if (trial !== undefined && (all[i].trial ?? 0) !== trial) continue;
        if (weight >= limit) return { items: items.reverse(), cut: true };
        items.push(all[i]);
        weight += weigh(all[i]);
      }
    }
    return { items: items.reverse(), cut: false };
  }

  async before(lane, at) {
    const segment = this.lanes[lane].segments.findLast(({ first }) => first < at);
    return segment && (await this.items(segment)).findLast((item) => item.at < at);
  }

  async after(lane, at) {
    const segment = this.lanes[lane].segments.find(({ last }) => last > at);
    return segment && (await this.items(segment)).find((item) => item.at > at);
  }

  async ofTrial(lane, number) {
    const segments = this.lanes[lane].segments.filter((segment) => spansTrial(segment, number));
    return (await Promise.all(segments.map((segment) => this.items(segment)))).flat().filter((item) => item.trial === number);
  }

  // trialAt returns the trial whose step is running, or else the last one forked.
  async trialAt(at) {
    const { trials } = this.manifest;
    const { item } = await this.seek('chapter', at);
    return trials[item ? item.trial - 1 : Math.max(lastAtOrBefore(trials, 'at', at), 0)];
  }
}
