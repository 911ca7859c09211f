// Where a bundle's bytes come from. Neither source is trusted: Bundle hashes what they give.

const BATCH_OBJECTS = 32;

class Mismatch extends Error {
  constructor(sha256) {
    super(`The bytes did not hash to what the manifest names (${sha256.slice(0, 16)}…). ` +
      'Certus will not paint evidence that it cannot verify. Please report this.');
  }
}

class ServedSource {
  constructor(address) {
    this.address = address;
  }

  async manifest() {
    const response = await fetch(this.address);
    if (response.status === 401 || response.status === 404) throw new Error('You can no longer read this run. Reload the page to sign in.');
    if (!response.ok) throw new Error(`The bundle could not be read: ${await response.text()}`);
    const { digest, manifest, grant } = await response.json();
    this.grant = grant;
    return { digest, bytes: new TextEncoder().encode(manifest) };
  }

  // Objects that are asked for together travel together.
  async object(sha256) {
    if (!this.batch || this.batch.hashes.length === BATCH_OBJECTS) {
      const hashes = [];
      this.batch = { hashes, answers: Promise.resolve().then(() => this.send(hashes)) };
    }
    const index = this.batch.hashes.push(sha256) - 1;
    const { status, bytes } = (await this.batch.answers)[index] ?? {};
    if (status === 422) throw new Mismatch(sha256);
    if (status !== 200) throw new Error(`An object could not be read: ${bytes ? decode(bytes) : 'the answer was cut short'}`);
    return bytes;
  }

  async send(hashes) {
    this.batch = null;
    const get = () => fetch(`${this.address}/objects?grant=${this.grant}&sha256=${hashes.join('&sha256=')}`);
    let response = await get();
    if (response.status === 403) {
      // The grant expired. Reading the bundle again mints one, for all who are waiting.
      await (this.renewal ??= this.manifest().finally(() => { this.renewal = null; }));
      response = await get();
    }
    if (!response.ok) throw new Error(`An object could not be read: ${await response.text()}`);
    return splitBatch(new Uint8Array(await response.arrayBuffer()));
  }
}

// splitBatch reads answers that are each a line "STATUS SIZE" and that many bytes.
function splitBatch(body) {
  const answers = [];
  for (let at = 0, newline; (newline = body.indexOf(10, at)) > 0;) {
    const [status, size] = decode(body.subarray(at, newline)).split(' ').map(Number);
    at = newline + 1 + size;
    if (!(size >= 0 && at <= body.length)) break;
    answers.push({ status, bytes: body.slice(newline + 1, at) });
  }
  return answers;
}

class EmbeddedSource {
  constructor(digest) {
    this.digest = digest;
  }

  async manifest() {
    return { digest: this.digest, bytes: await this.object(this.digest) };
  }

  async object(sha256) {
    const holder = $(`sha256-${sha256}`);
    if (!holder) throw new Error(`This file lacks the object ${sha256.slice(0, 16)}…; it may have been cut short.`);
    let binary;
    try {
      binary = atob(holder.content.textContent);
    } catch {
      throw new Mismatch(sha256);
    }
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
    return bytes;
  }
}

async function verified(bytes, sha256) {
  if (!crypto.subtle) throw new Error('This browser checks hashes only over HTTPS or on localhost, so nothing is shown.');
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', bytes));
  if (Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('') !== sha256) throw new Mismatch(sha256);
  return bytes;
}

const decode = (bytes) => new TextDecoder().decode(bytes);
