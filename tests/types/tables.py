"""Short ways to run a statement and to read its result."""

import re

import pytest

FIRST_RELEASE = {"JSON": 21, "BOOLEAN": 23, "VECTOR": 23}


def has_type(conn, type):
    """`conn` is this driver's or python-oracledb's."""
    version = getattr(conn, "version", None) or conn.adbc_get_info()["vendor_version"]
    return int(re.search(r"\d+", version)[0]) >= FIRST_RELEASE.get(type.split("(")[0], 0)


def require_type(conn, type):
    if not has_type(conn, type):
        pytest.skip(f"this server is too old for {type}")


def create(server, table, columns, *rows):
    """Through python-oracledb, with each row given as SQL."""
    with server.oracledb() as connection, connection.cursor() as cursor:
        for word in columns.replace(",", " ").split():
            require_type(connection, word)
        cursor.execute(f"CREATE TABLE {table} ({columns})")
        for values in rows:
            cursor.execute(f"INSERT INTO {table} VALUES ({values})")
        connection.commit()


def run(conn, sql, parameters=None):
    with conn.cursor() as cursor:
        cursor.execute(sql, parameters)


def cursor_with(conn, options):
    cursor = conn.cursor()
    cursor.adbc_statement.set_options(**{f"adbc.arrowttc.{k}": v for k, v in options.items()})
    return cursor


def read(conn, sql, parameters=None, **options):
    with cursor_with(conn, options) as cursor:
        cursor.execute(sql, parameters)
        table = cursor.fetch_arrow_table()
    table.validate(full=True)
    return table


def ingest(conn, table, data, mode="create", **options):
    with cursor_with(conn, options) as cursor:
        return cursor.adbc_ingest(table, data, mode)


def oracle_types(table):
    return [field.metadata[b"oracle.type"].decode() for field in table.schema]
