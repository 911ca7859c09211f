claim: A new member is stored and welcomed
feature: signup
plan:
  - id: join
    http: {method: post, path: /members, json: {name: Zoë, credit: 12345678901234567890.10}}
  - id: saved
    sql: {datastore: db, query: "select name from members where id = $1", args: ["${join.json.id}"]}
    until:
      expect: {observe: saved.count, gte: 1}
  - id: report
    exec: python3 report.py --home ${HOME}
obligations:
  - id: created
    expect:
      - {observe: join.status, equals: 201}
      - {observe: join.json.referrer, equals: null}
      - {observe: "join.calls.mail[0].body", matches: "^Welcome"}
  - id: stored
    assert: saved.rows[0].name == join.json.name
  - id: same-type
    preserves: [join.headers.content-type]
  - id: badge
    statement: The profile shows a badge
    defer: {frontier: browser, reason: The page ships later}
