"""Prints the list on a terminal."""

import json
from http.client import HTTPConnection

from wording import summary

app = HTTPConnection("127.0.0.1", 8000)
app.request("GET", "/tasks")
tasks = json.load(app.getresponse())
print(f"\033[1m{summary(tasks)}\033[0m")
for task in tasks:
    print(f"\033[32m*\033[0m {task}")
