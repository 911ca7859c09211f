"""Applies the migrations that the database has not had yet."""

import os

from stores import sql

sql("create table if not exists migrations (name text primary key)")
for name in sorted(os.listdir("db/migrations")):
    if sql("insert into migrations values (%s) on conflict do nothing returning name", name):
        with open(f"db/migrations/{name}") as script:
            sql(script.read())
