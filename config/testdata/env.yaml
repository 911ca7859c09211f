image:
  debian: bookworm
  packages: [python3, python3-psycopg2]
resources: {memory: 2GiB}
setup:
  inputs: [package.json, ./vendor/]
  run: npm ci
build: [make]
datastores:
  db: {kind: postgres, version: 15, seed: db/seed.sql}
  jobs: {kind: redis}
env:
  DATABASE_URL: ${datastores.db.url}
  GREETING: Grüß dich
  RATE: 1.10
  REGION: {required: true}
secrets:
  MAIL_KEY: {services: [web, tests], fallback: not-a-key}
fixtures:
  mail:
    host: mail.example.org
    routes: [{method: post, path: /v1/*, json: {queued: true}}]
services:
  web:
    run: python3 web.py
    port: 8000
    depends_on: [migrate, db]
    ready: {http: /health, timeout: 90s}
  worker:
    run: python3 worker.py
    ready: {queue: {datastore: jobs, name: outbox}}
  migrate: {run: python3 migrate.py, ready: {exits: true}}
tests:
  runner: pytest
