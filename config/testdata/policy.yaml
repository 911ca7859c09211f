version: 1
min_grade: B
debt: {max_age: 1d12h}
skip: []
rules:
  - when: {author: "renovate[bot]", paths: ["**/package*.json"]}
    expect: preserves
