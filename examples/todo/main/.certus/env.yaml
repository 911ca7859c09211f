image:
  debian: bookworm
  packages: [python3]
resources: {memory: 2GiB}
services:
  todo:
    run: python3 app.py
    port: 8000
    ready: {http: /}
