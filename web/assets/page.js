'use strict';

const REFRESH_MS = 2000;

// A live page fetches itself and swaps its content, keeping what the reader opened.
async function refresh() {
  const main = document.querySelector('main');
  try {
    if (!document.hidden && !main.querySelector('input:focus, select:focus') && getSelection().isCollapsed) {
      const response = await fetch(location.href);
      const next = new DOMParser().parseFromString(await response.text(), 'text/html').querySelector('main');
      if (next && !next.hasAttribute('data-live')) return location.reload();
      if (next && next.textContent !== main.textContent) swap(main, next);
    }
  } catch {
    // The server may be restarting; the next attempt will tell.
  }
  setTimeout(refresh, REFRESH_MS);
}

function swap(main, next) {
  for (const details of next.querySelectorAll('details[id]')) {
    details.open = document.getElementById(details.id)?.open ?? details.open;
  }
  const stops = (root) => [...root.querySelectorAll('a, summary, button, [tabindex]')];
  const focused = stops(main).indexOf(document.activeElement);
  main.replaceWith(next);
  stops(next)[focused]?.focus({ preventScroll: true });
}

if (document.querySelector('main[data-live]')) setTimeout(refresh, REFRESH_MS);

// A link to a moment survives signing in, though its fragment never reaches the server.
for (const link of document.querySelectorAll('[data-sign-in]')) {
  link.href += encodeURIComponent(location.hash);
}

// The local token is in a cookie by now, and should not be copied along with a link.
const address = new URL(location.href);
if (address.searchParams.has('token')) {
  address.searchParams.delete('token');
  history.replaceState(null, '', address);
}
