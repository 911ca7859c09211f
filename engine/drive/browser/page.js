// What the browser driver runs in a page. Each entry point gives {value} or {error}.

function attempt(work) {
  try {
    return { value: work() };
  } catch (error) {
    return { error: error.message };
  }
}

function visible(selector) {
  let matches;
  try {
    matches = document.querySelectorAll(selector);
  } catch {
    throw new Error(`${JSON.stringify(selector)} is not a CSS selector`);
  }
  return [...matches].find((element) => element.checkVisibility({ visibilityProperty: true }) && element.getClientRects().length);
}

function present(selector) {
  return attempt(() => (visible(selector) ? {} : null));
}

// clickable gives a point at which a click lands on the element, and on nothing that covers it.
function clickable(selector) {
  return attempt(() => {
    const element = visible(selector);
    if (!element || element.matches(':disabled')) return null;
    element.scrollIntoView({ block: 'center', inline: 'center', behavior: 'instant' });
    const box = element.getClientRects()[0];
    const point = { x: box.left + box.width / 2, y: box.top + box.height / 2 };
    const hit = document.elementFromPoint(point.x, point.y);
    return element.contains(hit) || hit?.closest('label')?.control === element ? point : null;
  });
}

// editable focuses a field and selects its content, for typing to replace.
function editable(selector) {
  return attempt(() => {
    const element = visible(selector);
    element?.focus();
    if (!element || document.activeElement !== element || element.readOnly) return null;
    if (element.isContentEditable) getSelection().selectAllChildren(element);
    else element.select?.();
    return {};
  });
}

// turn lets the tasks that an input has queued run, such as a form's submission.
async function turn() {
  await new Promise((resolve) => setTimeout(resolve));
  return { value: document.readyState };
}

function snapshot(reads, limit) {
  const textOf = (element) => (element.matches('input, textarea, select') ? element.value : (element.innerText ?? element.textContent).trim());
  return attempt(() => {
    const found = Object.entries(reads ?? {}).map(([name, selector]) => [name, visible(selector)]).filter(([, element]) => element);
    return {
      url: location.href.slice(0, limit + 1),
      title: document.title.slice(0, limit + 1),
      text: (document.body?.innerText ?? '').slice(0, limit + 1),
      read: Object.fromEntries(found.map(([name, element]) => [name, textOf(element).slice(0, limit + 1)])),
    };
  });
}
