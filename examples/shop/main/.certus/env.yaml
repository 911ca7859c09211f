image:
  debian: bookworm
  packages: [python3]
services:
  shop:
    run: python3 app.py
    port: 8000
    ready: {http: /health}
