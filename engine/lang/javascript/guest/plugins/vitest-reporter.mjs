// Has Vitest skip the tests that are not chosen.
import { readFileSync } from 'node:fs';

const { chosen } = JSON.parse(readFileSync(new URL('settings.json', import.meta.url), 'utf8'));

// namePattern matches the chosen tests' joined titles, among which may be those of nameless groups.
function namePattern(separator) {
  const names = chosen.map((titles) => titles.join(`(?:${separator})+`));
  return new RegExp(`^(?:${separator})*(?:${names.join('|') || '(?!)'})$`);
}

export default class Reporter {
  onInit(vitest) {
    // As a flag, it would clash with the project's own.
    if (chosen) vitest.configOverride.testNamePattern = namePattern(parseInt(vitest.version) >= 5 ? ' > ' : ' ');
  }
}
