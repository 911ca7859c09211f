"""Charges each queued order through the payment provider."""

import json
import os
from urllib.request import Request, urlopen

import redis

from stores import sql

queue = redis.from_url(os.environ["REDIS_URL"])

while True:
    order = int(queue.blpop("payments")[1])
    (total,) = sql("select total from orders where id = %s", order)
    request = Request(
        "https://pay.example.com/charges",
        data=json.dumps({"amount": total}).encode(),
        headers={"Authorization": f"Bearer {os.environ['PAYMENT_KEY']}", "Content-Type": "application/json"},
    )
    with urlopen(request) as response:
        charge = json.load(response)
    sql("update orders set status = 'paid', charge = %s where id = %s", charge["id"], order)
