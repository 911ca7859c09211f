// Where a bundle's bytes come from. Neither source is trusted: Bundle hashes what they give.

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

  async object(sha256) {
    const get = () => fetch(`${this.address}/objects/${sha256}?grant=${this.grant}`);
    let response = await get();
    if (response.status === 403) {
      // The grant expired. Reading the bundle again mints one, for all who are waiting.
      await (this.renewal ??= this.manifest().finally(() => { this.renewal = null; }));
      response = await get();
    }
    if (response.status === 422) throw new Mismatch(sha256);
    if (!response.ok) throw new Error(`An object could not be read: ${await response.text()}`);
    return new Uint8Array(await response.arrayBuffer());
  }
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
