claim: The page, the assistant and the terminal say how many tasks are left
plan:
  - id: empty
    browser: {open: /, read: {summary: "#summary"}}
  - id: added
    browser:
      type: {into: input, text: Buy milk}
      click: button
      wait_for: li
      read: {summary: "#summary"}
      screenshot: true
  - id: asked
    assistant: {path: /chat, say: What is left?}
  - id: shown
    exec: {run: python3 show.py, terminal: true}
obligations:
  - id: page-counts
    expect:
      - {observe: empty.read.summary, equals: "Tasks left: 0"}
      - {observe: added.read.summary, equals: "Tasks left: 1"}
      - {observe: added.text, contains: Buy milk}
  - id: assistant-counts
    expect:
      - {observe: asked.reply, contains: "Tasks left: 1"}
  - id: terminal-counts
    expect:
      - {observe: shown.stdout, contains: "Tasks left: 1"}
