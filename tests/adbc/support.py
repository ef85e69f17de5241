"""Short ways to run a statement and to expect a failure."""

import contextlib
import time

import pyarrow as pa
import pytest
from adbc_driver_manager import AdbcConnection, AdbcStatusCode, Error, dbapi

import adbc_arrowttc
from tests.sandbox.sessions import OPEN_CURSORS

NUMBERS = "SELECT CAST(level AS NUMBER(9)) n FROM dual CONNECT BY level <= {}"


def connect_stock(uri, autocommit=False, **options):
    """With the manager's own classes, which reach the driver through its C API."""
    database = adbc_arrowttc.connect(uri, **options)
    return dbapi.Connection(database, AdbcConnection(database), autocommit=autocommit)


def run(connection, sql, parameters=None):
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall() if cursor.description else []


def ingest(connection, name, data, mode="create", options=None, **named):
    with connection.cursor(adbc_stmt_kwargs=options) as cursor:
        data = pa.table(data) if isinstance(data, dict) else data
        return cursor.adbc_ingest(name, data, mode, **named)


def ids(*values):
    return pa.record_batch({"ID": pa.array(values, pa.int32())})


def source(batches, schema=None):
    return pa.RecordBatchReader.from_batches(schema or ids().schema, batches)


def stored(connection, name):
    """The first column, in order."""
    return [row[0] for row in run(connection, f'SELECT * FROM "{name}" ORDER BY 1')]


def committed(server, name):
    """The same as another client sees it."""
    with server.oracledb() as other:
        return [row[0] for row in other.cursor().execute(f'SELECT * FROM "{name}" ORDER BY 1')]


def table_names(connection):
    return {name for (name,) in run(connection, "SELECT table_name FROM user_tables")}


def open_cursors(connection):
    """On the sandbox only."""
    return run(connection, OPEN_CURSORS)[0][0]


def is_usable(connection):
    return run(connection, NUMBERS.format(2)) == [(1,), (2,)]


@contextlib.contextmanager
def fails(status, match=None):
    with pytest.raises(Error, match=match) as caught:
        yield caught
    assert caught.value.status_code == AdbcStatusCode[status], caught.value


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
