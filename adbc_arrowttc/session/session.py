"""A database session: its transactions, and the statements that the driver runs for itself."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from adbc_arrowttc.errors import USER_CANCELLED, DriverError, Status
from adbc_arrowttc.net.channel import Channel
from adbc_arrowttc.net.negotiated import Negotiated
from adbc_arrowttc.session import cancellation, query
from adbc_arrowttc.session.changes import Changes, outcome_unknown
from adbc_arrowttc.session.line import Line, Turn
from adbc_arrowttc.ttc import requests
from adbc_arrowttc.ttc.columns import Column
from adbc_arrowttc.ttc.replies import Reply
from adbc_arrowttc.ttc.slots import Bind
from adbc_arrowttc.ttc.sql import Kind, Sql, parse
from adbc_arrowttc.types.parameters import bind_parameter

CURRENT_SCHEMA = "SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')"
_CLOSE_TIMEOUT = 5.0  # seconds; the server rolls back when the socket closes, in any case


class Session:
    def __init__(self, channel: Channel, facts: Negotiated, cache_size: int) -> None:
        self.facts = facts
        self.line = Line(channel, facts, cache_size)
        self.autocommit = True
        self.read_only = False
        self.is_serializable = False
        self.memo: dict[Any, Any] = {}  # answers from the catalogue that never change
        self._writer = Turn(channel)
        self._loads = 0  # all-or-nothing changes under way: one's source may start another

    def execute(self, text: str, *parameters: Any) -> int:
        """Runs a statement of the driver's own, without committing."""
        sql = parse(text)
        with self.writing(), Changes(self.line) as changes:
            changes.run(sql, self._binds(sql, parameters), 1)
        return changes.row_count

    def rows(self, text: str, *parameters: Any) -> list[tuple[Any, ...]]:
        """Runs a query of the driver's own. NUMBERs without a precision come as text."""
        sql = parse(text)
        return query.fetch_all(self.line, sql, self._binds(sql, parameters))

    def rows_if_allowed(self, text: str, *parameters: Any) -> list[tuple[Any, ...]]:
        """None, too, if the view is not installed or the user may not read it."""
        try:
            return self.rows(text, *parameters)
        except DriverError as error:
            if error.status in (Status.NOT_FOUND, Status.UNAUTHORIZED):
                return []
            raise

    def describe(self, text: str) -> tuple[Column, ...]:
        return query.describe(self.line, parse(text))

    def current_schema(self) -> str:
        return str(self.rows(f"SELECT {CURRENT_SCHEMA} FROM dual")[0][0])

    def _binds(self, sql: Sql, parameters: Sequence[Any]) -> list[Bind]:
        arrays = [pa.array([parameters[int(name) - 1]]) for name in sql.placeholders]
        return [bind_parameter(pa.field("", a.type), a, sql.kind, self.facts) for a in arrays]

    def writing(self) -> Turn:
        """Held for the whole of a change, so that another thread's commit cannot split it."""
        return self._writer

    @property
    def commits_each_statement(self) -> bool:
        """To be asked while `writing`. A change made within a load must not commit the load."""
        return self.autocommit and not self._loads

    @property
    def is_usable(self) -> bool:
        """As far as is known without a call."""
        try:
            self.line.channel.check_usable()
        except DriverError:
            return False
        return True

    def in_transaction(self) -> bool:
        with self.line:
            self.line.settle()
        return self.line.in_transaction

    def require_no_changes(self, reason: str) -> None:
        if self.commits_each_statement or not self.in_transaction():
            return
        self.rows("SELECT 1 FROM dual")  # a failed call leaves only a cautious guess
        if self.line.in_transaction:
            raise DriverError(Status.INVALID_STATE, f"{reason}; commit or roll back first")

    def forbid_within_load(self) -> None:
        """To be called while `writing`, before anything that ends the transaction."""
        if self._loads:
            raise DriverError(
                Status.INVALID_STATE,
                "the source of a load cannot commit, roll back or run DDL on the connection that "
                "it is loaded through, as that would split the load; give it its own connection",
            )

    @contextlib.contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Undoes the block's changes if it fails, and under autocommit commits them if not."""
        with self.writing():
            outer = self._loads
            savepoint = f"ARROWTTC_{outer}" if outer or self.in_transaction() else None
            had_changes = self.line.has_changes
            if savepoint:
                self.execute(f"SAVEPOINT {savepoint}")
            try:
                self._loads = outer + 1
                yield
                self._loads = outer
                cancellation.current().check()
                if self.commits_each_statement:
                    savepoint = None  # which a failed commit may have taken with it
                    self.commit()
            except BaseException:
                self._loads = outer
                self._undo(savepoint)
                self.line.has_changes &= had_changes
                raise

    def _undo(self, savepoint: str | None) -> None:
        try:
            with cancellation.shielded():
                if savepoint:
                    self.execute(f"ROLLBACK TO SAVEPOINT {savepoint}")
                else:
                    self.rollback()
        except BaseException as error:
            # Half a load must never reach a later commit. The server rolls back on hang-up.
            reason = f"a failed load could not be undone: {str(error) or type(error).__name__}"
            self.line.channel.abort(DriverError(Status.IO, reason))
            if not isinstance(error, DriverError):
                raise

    def commit(self) -> None:
        with self.writing(), self.line:
            self.forbid_within_load()
            reply = Reply(self.facts)
            try:
                self.line.call(requests.COMMIT, reply)
            except DriverError as error:
                is_cut_short = self.line.channel.broken or error.ora == USER_CANCELLED
                raise (outcome_unknown(error) if reply.error and is_cut_short else error) from None

    def rollback(self) -> None:
        with self.writing(), self.line:
            self.forbid_within_load()
            self.line.call(requests.ROLLBACK, Reply(self.facts))

    def ping(self) -> None:
        with self.line:
            self.line.call(requests.PING, Reply(self.facts))

    def set_attribute(self, name: str, value: str | None) -> None:
        """Sets one of `requests.END_TO_END`, which reaches the server with the next call."""
        with self.line:
            self.line.headers.set_attribute(name, value)

    def require_writable(self) -> None:
        if self.read_only:
            raise DriverError(
                Status.INVALID_STATE,
                "the connection is read-only; set adbc.connection.readonly to false to write",
            )

    @contextlib.contextmanager
    def admitting(self, sql: Sql) -> Iterator[None]:
        """Around a statement of the user's that is no query. It holds `writing`."""
        is_ddl = sql.kind is Kind.DDL and sql.first_word != "ALTER SESSION"
        with self.writing():
            if is_ddl or sql.first_word in ("COMMIT", "ROLLBACK"):
                self.forbid_within_load()
            if is_ddl or sql.kind is Kind.DML:
                self.require_writable()
            if not (self.read_only and sql.kind is Kind.PLSQL):
                yield
                return
            # Only for the block: such a transaction would freeze what later queries see.
            self.rollback()
            self.execute("SET TRANSACTION READ ONLY")
            try:
                yield
            finally:
                self._undo(None)

    def after_query(self) -> None:
        """Under autocommit, lets go of what a query locked, as with FOR UPDATE."""
        if self.autocommit and self.line.in_transaction and self._writer.lock.acquire(False):
            try:
                if self.commits_each_statement:
                    self.commit()
            finally:
                self._writer.lock.release()

    def close(self) -> None:
        """Rolls back and logs off. If another call is running, hanging up ends it."""
        line = self.line
        try:
            line.defer(self._log_off)
        finally:
            line.channel.close()

    def _log_off(self) -> None:
        line, channel = self.line, self.line.channel
        channel.socket_timeout = min(channel.socket_timeout or _CLOSE_TIMEOUT, _CLOSE_TIMEOUT)
        if (reply := line.pending) is not None:
            if reply.result is not None:
                reply.result.discard()
            line.abandon(reply)
            reply.error = DriverError(Status.INVALID_STATE, "the connection was closed")
        if line.in_transaction:
            line.call(requests.ROLLBACK, Reply(self.facts))
        if self.facts.pooled_server:
            request = requests.RELEASE_SESSION
            channel.send(line.headers.next(request.function, line.cursors.to_close), request.body)
        else:
            line.call(requests.LOGOFF, Reply(self.facts))
