"""Loads a new table aside, and gives it its name only when it is complete.

Oracle's DDL cannot be rolled back, so a failure or a kill can leave a table behind. Its name
starts with a digest of the target's, by which the next ingest into that target finds it.
"""

import contextlib
import hashlib
import secrets
from typing import NamedTuple

from adbc_arrowttc.errors import DriverError
from adbc_arrowttc.ingest.names import TableName, resolve, spellings
from adbc_arrowttc.session import cancellation
from adbc_arrowttc.session.session import CURRENT_SCHEMA, Session
from adbc_arrowttc.ttc.sql import folded, quote_literal, quote_name

_PREFIX = "ATTC"
_NEW, _OLD = "N", "O"


class Existing(NamedTuple):
    name: str
    is_table: bool = True
    is_temporary: bool = False


def _stem(name: str) -> str:
    return _PREFIX + hashlib.sha256(name.encode()).hexdigest()[:12].upper()


def aside(target: TableName, role: str = _NEW) -> TableName:
    """A name of 30 bytes or fewer that no other ingest has."""
    return target._replace(name=f"{_stem(target.name)}{role}{secrets.token_hex(6).upper()}")


def survey(session: Session, wanted: TableName) -> Existing | None:
    """What has the wanted name, after whatever a killed ingest left has been put right."""
    owner = CURRENT_SCHEMA if wanted.schema is None else ":5"
    exact, upper = wanted.name, folded(wanted.name)
    rows = session.rows(
        "SELECT object_name, object_type, temporary FROM all_objects "
        f"WHERE owner = {owner} AND object_type IN ('TABLE', 'VIEW', 'SYNONYM') "
        "AND (object_name IN (:1, :2) OR object_name LIKE :3 OR object_name LIKE :4)",
        *(exact, upper, _stem(exact) + "%", _stem(upper) + "%", wanted.schema),
    )
    found = {name: Existing(name, kind == "TABLE", flag == "Y") for name, kind, flag in rows}
    for name in spellings(wanted.name):
        for leftover in [each for each in found if each.startswith(_stem(name))]:
            table = wanted._replace(name=leftover)
            if name not in found and leftover.startswith(_stem(name) + _OLD):
                session.execute(_rename(table, name))  # killed between the swap's two renames
                found[name] = Existing(name)
            else:
                drop_quietly(session, table)  # fails, as it should, while another ingest loads it
    name_in_use = resolve(wanted.name, found)
    return None if name_in_use is None else found[name_in_use]


def drop_quietly(session: Session, table: TableName, truncate: bool = False) -> None:
    """What cannot be dropped now, the next ingest will find."""
    operation = cancellation.current()
    outcome = operation.outcome
    with contextlib.suppress(DriverError), cancellation.shielded():
        if truncate:
            session.execute(f"TRUNCATE TABLE {table}")
        session.execute(f"DROP TABLE {table} PURGE")
    operation.outcome = outcome  # whether this DROP committed is nobody's concern


def _rename(table: TableName, name: str) -> str:
    return f"ALTER TABLE {table} RENAME TO {quote_name(name)}"


def publish(session: Session, staged: TableName, target: TableName, replaces: bool) -> None:
    """Not to be cancelled: a break would cut the block short of its handler."""
    operation = cancellation.current()
    operation.check()
    with cancellation.shielded():
        session.execute(swap_block(staged, target) if replaces else _rename(staged, target.name))
    done = "swapped in" if replaces else "created"
    operation.outcome = f"It came too late to stop the load: {target} was {done}, and is committed."
    session.line.defer(session.line.cursors.flush)


def swap_block(staged: TableName, target: TableName) -> str:
    """One call, so that losing the client cannot leave the name without a table.

    If the old table cannot be dropped, as when foreign keys refer to it, it gets its name back.
    """
    old = aside(target, _OLD)

    def run(statement: str) -> str:
        return f"EXECUTE IMMEDIATE {quote_literal(statement)};"

    return f"""BEGIN
  {run(_rename(target, old.name))}
  BEGIN
    {run(_rename(staged, target.name))}
    BEGIN
      {run(f"DROP TABLE {old} PURGE")}
    EXCEPTION WHEN OTHERS THEN
      IF SQLCODE != -942 THEN
        {run(_rename(target, staged.name))}
        RAISE;
      END IF;
    END;
  EXCEPTION WHEN OTHERS THEN
    {run(_rename(old, target.name))}
    RAISE;
  END;
END;"""
