-- One dialect serves SQLite and PostgreSQL. Times are microseconds since 1970.
-- A data column holds the row's Go value as JSON; the others index it.

CREATE TABLE deliveries (
    id          TEXT PRIMARY KEY,
    subject     TEXT NOT NULL,
    state       TEXT NOT NULL,
    received_at BIGINT NOT NULL,
    data        TEXT NOT NULL
);
CREATE INDEX deliveries_pending ON deliveries (subject, received_at) WHERE state = 'pending';
CREATE INDEX deliveries_received ON deliveries (received_at);

CREATE TABLE turns (
    subject    TEXT PRIMARY KEY,
    due_at     BIGINT NOT NULL,
    holder     TEXT NOT NULL,
    held_until BIGINT NOT NULL
);

CREATE TABLE repositories (
    id        TEXT PRIMARY KEY,
    served_at BIGINT NOT NULL,
    data      TEXT NOT NULL
);

CREATE TABLE pulls (
    subject    TEXT PRIMARY KEY,
    repository TEXT NOT NULL,
    phase      TEXT NOT NULL,
    head       TEXT NOT NULL,
    run        TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    data       TEXT NOT NULL
);
CREATE INDEX pulls_open ON pulls (repository, head) WHERE phase = 'open';

CREATE TABLE runs (
    id         TEXT PRIMARY KEY,
    subject    TEXT NOT NULL,
    repository TEXT NOT NULL,
    state      TEXT NOT NULL,
    evidence   TEXT NOT NULL,
    queued_at  BIGINT NOT NULL,
    due_at     BIGINT NOT NULL,
    data       TEXT NOT NULL
);
CREATE INDEX runs_state ON runs (state, repository);
CREATE INDEX runs_subject ON runs (subject, queued_at);
CREATE INDEX runs_evidence ON runs (evidence, queued_at);
CREATE INDEX runs_queued ON runs (queued_at);

CREATE TABLE checks (
    run       TEXT PRIMARY KEY,
    subject   TEXT NOT NULL,
    state     TEXT NOT NULL,
    queued_at BIGINT NOT NULL,
    data      TEXT NOT NULL
);
CREATE INDEX checks_pending ON checks (subject, queued_at) WHERE state = 'pending';

CREATE TABLE incidents (
    id          TEXT PRIMARY KEY,
    happened_at BIGINT NOT NULL,
    data        TEXT NOT NULL
);

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    data TEXT NOT NULL
);
