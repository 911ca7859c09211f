// Enough of a terminal to play an asciicast: cursor movement, erasing, bold and eight colours.

const SCROLLBACK = 500;
const TERMINAL_TOKEN = /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b[ -/]*[0-~]?|[^]/gu;

class Screen {
  constructor(width, height) {
    Object.assign(this, { width, height, lines: [[]], row: 0, column: 0, colour: '', bold: '' });
  }

  get top() {
    return Math.max(this.lines.length - this.height, 0);
  }

  moveTo(row, column) {
    this.row = clamp(row, this.top, this.top + this.height - 1);
    this.column = clamp(column, 0, this.width - 1);
    while (this.lines.length <= this.row) this.lines.push([]);
  }

  lineFeed() {
    if (++this.row === this.lines.length) this.lines.push([]);
    if (this.lines.length > SCROLLBACK + this.height) {
      this.lines.shift();
      this.row--;
    }
  }

  write(text) {
    for (const [token, parameters, command] of text.matchAll(TERMINAL_TOKEN)) {
      if (command) this.control(command, parameters.split(';').map((n) => Number(n) || 0));
      else if (token === '\n') this.lineFeed();
      else if (token === '\r') this.column = 0;
      else if (token === '\b') this.moveTo(this.row, this.column - 1);
      else if (token === '\t') this.moveTo(this.row, (this.column | 7) + 1);
      else if (token >= ' ') this.print(token);
    }
  }

  print(character) {
    if (this.column >= this.width) {
      this.column = 0;
      this.lineFeed();
    }
    this.lines[this.row][this.column++] = { character, style: this.colour + this.bold };
  }

  control(command, parameters) {
    const [first, second] = parameters;
    const count = first || 1;
    switch (command) {
      case 'A': return this.moveTo(this.row - count, this.column);
      case 'B': return this.moveTo(this.row + count, this.column);
      case 'C': return this.moveTo(this.row, this.column + count);
      case 'D': return this.moveTo(this.row, this.column - count);
      case 'G': return this.moveTo(this.row, count - 1);
      case 'H': case 'f': return this.moveTo(this.top + count - 1, (second || 1) - 1);
      case 'K': return this.eraseLine(first);
      case 'J': return this.eraseScreen(first);
      case 'm': return this.setStyle(parameters);
    }
  }

  // A mode of 0 erases from the cursor on, 1 up to it, and any other everything.
  eraseLine(mode) {
    this.lines[this.row].fill(undefined, mode === 0 ? this.column : 0, mode === 1 ? this.column + 1 : undefined);
  }

  eraseScreen(mode) {
    this.eraseLine(mode);
    const to = mode === 1 ? this.row : this.lines.length;
    for (let row = mode === 0 ? this.row + 1 : this.top; row < to; row++) this.lines[row] = [];
  }

  setStyle(codes) {
    for (let i = 0; i < codes.length; i++) {
      const code = codes[i];
      if (code === 38 || code === 48) i += codes[i + 1] === 5 ? 2 : 4;
      if (code === 0 || code === 38 || code === 39) this.colour = '';
      if (code === 0 || code === 1 || code === 22) this.bold = code === 1 ? '.bold' : '';
      if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) this.colour = `.ansi-${code % 10}`;
    }
  }

  render() {
    return this.lines.map((line) => {
      const runs = [];
      for (const { character, style } of Array.from(line, (cell) => cell ?? { character: ' ', style: '' })) {
        if (runs.at(-1)?.style === style) runs.at(-1).text += character;
        else runs.push({ style, text: character });
      }
      return h('span', runs.map(({ style, text }) => h(`span${style}`, text)));
    });
  }
}

// playCast shows an asciicast v2 recording as it stood some microseconds in.
function playCast(cast, elapsed) {
  const [header, ...events] = cast.split('\n').filter(Boolean).map((line) => JSON.parse(line));
  const screen = new Screen(clamp(header.width || 80, 1, 500), clamp(header.height || 24, 1, 200));
  screen.write(events.filter(([seconds, kind]) => kind === 'o' && seconds * 1e6 <= elapsed).map(([, , text]) => text).join(''));
  return h('pre.terminal', { tabindex: 0 }, screen.render());
}
