claim: Every order is wrapped in red
plan:
  - {id: a, http: &order {method: POST, path: /orders, json: {total: 20}}}
  - {id: b, http: *order}
  - {id: c, http: *order}
  - {id: d, http: *order}
  - {id: e, http: *order}
  - {id: f, http: *order}
obligations:
  - {id: a-is-red, expect: [{observe: a.json.wrapping, equals: red}]}
  - {id: b-is-red, expect: [{observe: b.json.wrapping, equals: red}]}
  - {id: c-is-red, expect: [{observe: c.json.wrapping, equals: red}]}
  - {id: d-is-red, expect: [{observe: d.json.wrapping, equals: red}]}
  - {id: e-is-red, expect: [{observe: e.json.wrapping, equals: red}]}
  - {id: f-is-red, expect: [{observe: f.json.wrapping, equals: red}]}
