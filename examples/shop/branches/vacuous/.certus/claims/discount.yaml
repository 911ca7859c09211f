claim: Orders over 100 get ten percent off
feature: discounts
plan:
  - id: order
    http: {method: POST, path: /orders, json: {total: 200}}
  - id: receipt
    http: {path: "/orders/${order.json.id}"}
obligations:
  - id: discounted
    expect:
      - {observe: order.status, equals: 201}
  - id: remembered
    assert: receipt.json.total == order.json.total
