"""An ADBC driver for Oracle Database. Most programs start with `adbc_arrowttc.dbapi.connect`."""

from collections.abc import Mapping
from typing import Any

import adbc_driver_manager

from adbc_arrowttc.errors import DriverError, as_dbapi_error
from adbc_arrowttc.options.keywords import settings_of
from adbc_arrowttc.version import __version__

__all__ = ["__version__", "connect"]


def connect(
    uri: str | None = None, *, db_kwargs: Mapping[str, Any] | None = None, **options: Any
) -> adbc_driver_manager.AdbcDatabase:
    """The low-level ADBC database. `options` take bare names, and `db_kwargs` full keys."""
    from adbc_arrowttc._driver import INIT_ADDRESS

    try:
        settings = settings_of(uri, db_kwargs, options)
    except DriverError as error:
        raise as_dbapi_error(error) from None
    # The manager would take a URI's scheme for a driver's name, so it gets the options afterwards.
    database = adbc_driver_manager.AdbcDatabase(init_func=INIT_ADDRESS)
    try:
        database.set_options(**settings)
    except BaseException:
        database.close()
        raise
    return database
