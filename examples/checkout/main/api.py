"""Signs buyers in, takes their orders, and queues each for payment."""

import json
import os
import secrets
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl

import redis

from stores import sql

queue = redis.from_url(os.environ["REDIS_URL"])


class API(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200 if self.path == "/health" else 404, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/login":
            self.login(**dict(parse_qsl(body)))
        else:
            self.order(**json.loads(body))

    def login(self, name, password):
        if not sql("select 1 from users where name = %s and password_sha256 = encode(sha256(%s), 'hex')", name, password.encode()):
            return self.reply(401, {})
        session = f"session={secrets.token_hex()}"
        queue.set(session, name, ex=3600)
        self.reply(200, {}, cookie=session)

    def order(self, total):
        buyer = queue.get(self.headers.get("Cookie", "session="))
        if not buyer:
            return self.reply(401, {})
        (order,) = sql("insert into orders (buyer, total) values (%s, %s) returning id", buyer.decode(), total)
        queue.rpush("payments", order)
        self.reply(202, {"id": order})

    def reply(self, status, value, cookie=None):
        body = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if cookie:
            self.send_header("Set-Cookie", f"{cookie}; HttpOnly")
        self.end_headers()
        self.wfile.write(body)


HTTPServer(("127.0.0.1", 8000), API).serve_forever()
