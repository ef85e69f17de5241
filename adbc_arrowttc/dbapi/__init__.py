"""DB-API 2.0 access, which is where most programs start: see `connect`.

`Connection` and `Cursor` are subclasses of the ADBC manager's, as pandas and polars require. They
call the driver directly, and own what the manager's do slowly or unsafely: Python values, signals
and lifetimes.
"""

from collections.abc import Mapping
from typing import Any

from adbc_driver_manager.dbapi import (
    DatabaseError,
    DataError,
    Date,
    DateFromTicks,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
    Time,
    TimeFromTicks,
    Timestamp,
    TimestampFromTicks,
    Warning,
    apilevel,
    paramstyle,
)
from oracledb import makedsn

from adbc_arrowttc.dbapi import type_codes
from adbc_arrowttc.dbapi.connection import Connection, open_connection
from adbc_arrowttc.dbapi.cursor import Cursor
from adbc_arrowttc.dbapi.type_codes import *  # noqa: F403

__all__ = [
    "Binary", "Connection", "Cursor", "DataError", "DatabaseError", "Date", "DateFromTicks",
    "Error", "IntegrityError", "InterfaceError", "InternalError", "NotSupportedError",
    "OperationalError", "ProgrammingError", "Time", "TimeFromTicks", "Timestamp",
    "TimestampFromTicks", "Warning", "apilevel", "connect", "makedsn", "paramstyle",
    "threadsafety",
]  # fmt: skip
__all__ += type_codes.__all__

Binary = bytes
threadsafety = 2  # threads may share a connection, but not a cursor


def connect(
    uri: str | None = None,
    *,
    db_kwargs: Mapping[str, Any] | None = None,
    conn_kwargs: Mapping[str, Any] | None = None,
    autocommit: bool = False,
    **options: Any,
) -> Connection:
    """Connects to Oracle.

        connect("oracle://scott:tiger@dbhost:1521/FREEPDB1")
        connect(user="scott", password="tiger", dsn="dbhost:1521/FREEPDB1")
        connect("profile://sales")

    `options` take the bare names that CONNECTION.md lists, such as `number_mapping="double"`.
    `db_kwargs` and `conn_kwargs` take ADBC's full keys. Changes wait for `commit` unless
    `autocommit` is set.
    """
    return open_connection(uri, db_kwargs, conn_kwargs, autocommit, options)
