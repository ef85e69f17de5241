"""The public DB-API 2.0 compliance suite."""

import dbapi20
import pytest

from adbc_arrowttc import dbapi


def left_out(reason):
    return lambda self: pytest.skip(reason)


# The suite closes connections on purpose without committing.
@pytest.mark.filterwarnings("ignore:.*rolled back")
class TestCompliance(dbapi20.DatabaseAPI20Test):
    driver = dbapi

    @pytest.fixture(autouse=True)
    def aim(self, server):
        self.connect_args = (server.uri,)

    test_callproc = left_out("callproc is optional, and needs the OUT parameters that we lack")
    test_nextset = left_out("nextset is optional, and implicit results are not returned")
    test_non_idempotent_close = left_out("closing twice is harmless, as `with` and `close` need")

    def test_setoutputsize(self):
        """The suite leaves this one to each driver. Ours cuts no value to the size."""
        with self._connect() as connection, connection.cursor() as cursor:
            cursor.setoutputsize(2)
            assert cursor.execute("SELECT 'whole' FROM dual").fetchall() == [("whole",)]
