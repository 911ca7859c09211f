"""A to-do list, with a page and an assistant that streams its answer."""

import html
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from wording import summary

PAGE = """<!doctype html>
<title>To do</title>
<body style="font: 28px sans-serif; margin: 2em 3em">
<h1>To do</h1>
<p id="summary">{summary}</p>
<ul>{items}</ul>
<form method="post"><input name="task" style="font: inherit"> <button style="font: inherit">Add</button></form>
"""

tasks = []


class Todo(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/tasks":
            self.begin(200, "Content-Type", "application/json")
            self.wfile.write(json.dumps(tasks).encode())
            return
        items = "".join(f"<li>{html.escape(task)}</li>" for task in tasks)
        self.begin(200, "Content-Type", "text/html; charset=utf-8")
        self.wfile.write(PAGE.format(summary=summary(tasks), items=items).encode())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/chat":
            self.begin(200, "Content-Type", "text/event-stream")
            for word in summary(tasks).split():
                self.wfile.write(f"data: {json.dumps({'reply': word + ' '})}\n\n".encode())
        else:
            tasks.extend(parse_qs(body).get("task", []))
            self.begin(303, "Location", "/")

    def begin(self, status, header, value):
        self.send_response(status)
        self.send_header(header, value)
        self.end_headers()


ThreadingHTTPServer(("127.0.0.1", 8000), Todo).serve_forever()
