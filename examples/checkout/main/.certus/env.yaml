image:
  debian: bookworm
  packages: [python3, python3-psycopg2, python3-redis]
datastores:
  db: {kind: postgres, seed: db/seed.sql}
  queue: {kind: redis}
env:
  DATABASE_URL: ${datastores.db.url}
  REDIS_URL: ${datastores.queue.url}
secrets:
  PAYMENT_KEY: {services: [worker], fallback: test-key}
fixtures:
  payments:
    host: pay.example.com
    routes:
      - {method: POST, path: /charges, status: 201, json: {id: ch_1}}
services:
  migrate:
    run: python3 migrate.py
    ready: {exits: true}
  api:
    run: python3 api.py
    port: 8000
    depends_on: [migrate]
    ready: {http: /health}
  worker:
    run: python3 worker.py
    depends_on: [migrate]
    ready: {queue: {datastore: queue, name: payments}}
