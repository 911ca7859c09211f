claim: A paid order keeps the provider's charge
plan:
  - id: login
    http: {service: api, method: POST, path: /login, as: buyer, form: {name: buyer, password: opensesame}}
  - id: order
    http: {service: api, method: POST, path: /orders, as: buyer, json: {total: 200}}
  - id: paid
    sql: {datastore: db, query: "select * from orders where id = $1", args: ["${order.json.id}"]}
    until:
      expect: [{observe: "paid.rows[0].status", equals: paid}]
      every: 250ms
obligations:
  - id: placed
    expect:
      - {observe: order.status, equals: 202}
      - {observe: "order.changes.db.orders.inserted[0].buyer", equals: buyer}
  - id: kept
    expect:
      - {observe: "paid.rows[0].charge", equals: ch_1}
      - {observe: "paid.calls.payments[0].json.amount", equals: 200}
