"""A shop that takes orders and remembers them."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

from packing import wrapping
from pricing import price

orders = {}


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/health":
            self.reply(200, {"ok": True})
        elif self.path in orders:
            self.reply(200, orders[self.path])
        else:
            self.reply(404, {"error": "no such order"})

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        order = {"id": len(orders) + 1, "total": price(asked["total"]), "wrapping": wrapping()}
        orders[f"/orders/{order['id']}"] = order
        self.reply(201, order)

    def reply(self, status, value):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


HTTPServer(("127.0.0.1", 8000), Shop).serve_forever()
