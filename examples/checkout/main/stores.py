import os

import psycopg2

connection = psycopg2.connect(os.environ["DATABASE_URL"])
connection.autocommit = True


def sql(query, *args):
    """Runs a statement and returns its first row, if it has one."""
    with connection.cursor() as cursor:
        cursor.execute(query, args or None)
        return cursor.fetchone() if cursor.description else None
