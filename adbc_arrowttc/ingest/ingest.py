"""The four ingest modes."""

import re
from typing import Any

import pyarrow as pa

from adbc_arrowttc.errors import DriverError, Status
from adbc_arrowttc.ingest import names, spatial_index, staging
from adbc_arrowttc.ingest.insert_only import find_appendable
from adbc_arrowttc.ingest.load import Load, match_columns
from adbc_arrowttc.ingest.names import Table, TableName
from adbc_arrowttc.ingest.staging import Existing
from adbc_arrowttc.options import Options
from adbc_arrowttc.session.chunks import batches_of, chunks
from adbc_arrowttc.session.session import Session
from adbc_arrowttc.session.spool import Spool
from adbc_arrowttc.ttc.sql import folded, quote_name
from adbc_arrowttc.types import extensions, geometry
from adbc_arrowttc.types.choosing import Choice

# A type's name, sizes and trailing words. No quote, comma or comment can get out of it.
_ORACLE_TYPE = re.compile(r"[A-Za-z][\w. ]*(\([\w*, -]+\)[\w ]*){0,2}", re.ASCII)


class Ingest:
    """One load of `data`, a record batch or a reader of them, as the statement's options say."""

    def __init__(self, session: Session, options: Options, data: Any) -> None:
        self._session = session
        self._options = options
        data = extensions.interpreted(data)
        self._schema = data.schema
        self._batches = batches_of(data)
        self._mode: str = options["ingest.mode"]
        self._is_temporary: bool = options["ingest.temporary"]
        self._folds = options["identifier_case"] == "upper"
        name = options["ingest.target_table"]
        schema = options["ingest.target_db_schema"] or None
        self._target = TableName(schema, folded(name) if self._folds else name)
        # Oracle Spatial indexes only under upper-case names, and never a temporary table.
        can_index = options["sdo.index"] and not self._is_temporary
        self._indexed = [can_index and geometry.is_wkb(field) for field in self._schema]

    def run(self) -> int:
        session = self._session
        session.require_writable()
        names.check_catalog(session, self._options["ingest.target_catalog"], Status.NOT_FOUND)
        if not self._schema.names:
            raise DriverError(Status.INVALID_ARGUMENT, "the data to ingest has no columns")
        self._refuse_qualified_name()
        if self._mode in ("append", "create_append"):
            if table := find_appendable(session, self._target):
                return self._append(table)
            if self._mode == "append":
                raise DriverError(
                    Status.NOT_FOUND,
                    f"there is no table {self._target} to append to; "
                    "check the name, or use mode='create_append'",
                    names.NO_SUCH_TABLE,
                )
        with session.writing():
            return self._create()

    def _refuse_qualified_name(self) -> None:
        """A name is taken whole, so SCOTT.B would make a table with a dot in its name."""
        session, (schema, name) = self._session, self._target
        if schema is not None or not (meant := names.read_as_qualified(session, name)):
            return
        message = (
            f"the table name {name!r} holds the name of the schema {quote_name(meant.schema)}; "
            f"pass the table as {meant.name!r}, with db_schema_name={meant.schema!r}"
        )
        if '"' not in name:  # otherwise no table can have it
            if find_appendable(session, self._target):
                return
            message += (
                f". To create a table that is itself named {quote_name(name)}, keep the name and "
                f"pass db_schema_name={session.current_schema()!r}"
            )
        raise DriverError(Status.INVALID_ARGUMENT, message)

    def _append(self, table: Table) -> int:
        load = self._load(table, match_columns(self._schema.names, table))
        with self._session.all_or_nothing():
            return load.run(self._batches)

    def _load(self, table: Table, columns: Any) -> Load:
        return Load(self._session, table, self._schema, list(columns), self._options)

    def _create(self) -> int:
        session, target = self._session, self._target
        self._require_no_changes()
        names.check_new_names([target.name], "table", session.facts.max_identifier_length)
        self._column_names(self._folds)
        chosen_types = self._chosen_types()
        if target.schema is not None:
            target = target._replace(schema=names.find_schema(session, target.schema))
        existing = staging.survey(session, target)
        # The survey may have brought it back, or another session created it meanwhile.
        may_append = existing and self._mode == "create_append"
        if may_append and (table := find_appendable(session, target)):
            return self._append(table)
        if existing:
            self._check_replaceable(existing)
        # With an index the name is folded anyway, and the other columns keep their spelling.
        was_folded = bool(existing and existing.name != target.name) and not any(self._indexed)
        column_names = self._column_names(self._folds or was_folded)
        new_name = folded(target.name) if any(self._indexed) else target.name
        target = target._replace(name=existing.name if existing else new_name)

        with Spool() as spool:
            choices = [Choice(field, session.facts) for field in self._schema]
            sized = [
                i for i, c in enumerate(choices) if c.depends_on_values and i not in chosen_types
            ]
            # A temporary table is replaced in place, so its source must not fail after that.
            if sized or (existing and existing.is_temporary):
                for columns in chunks(self._batches):
                    for index in sized:
                        choices[index].observe(columns[index])
                    spool.add(pa.RecordBatch.from_arrays(columns, self._schema.names))
                self._batches = spool
                self._require_no_changes()  # the source may have made some
            definitions = ", ".join(
                f"{quote_name(name)} {chosen_types[index]}"
                if index in chosen_types
                else choices[index].definition(quote_name(name))
                for index, name in enumerate(column_names)
            )
            if self._is_temporary:
                return self._create_temporary(target, definitions, existing is not None)
            return self._create_permanent(target, definitions, existing is not None)

    def _create_permanent(self, target: TableName, definitions: str, replaces: bool) -> int:
        staged = staging.aside(target)
        # A serializable transaction cannot be the one that gives a table its first segment.
        storage = " SEGMENT CREATION IMMEDIATE" if self._session.is_serializable else ""
        try:
            self._session.execute(f"CREATE TABLE {staged} ({definitions}){storage}")
            count, load = self._fill(staged)
            staging.publish(self._session, staged, target, replaces)
        except BaseException as error:
            staging.drop_quietly(self._session, staged)
            if isinstance(error, DriverError):
                message = error.message.replace(staged.name, target.name)
                raise DriverError(error.status, message, error.ora) from error.__cause__
            raise
        for name, writer in load.geometries.items() if any(self._indexed) else ():
            spatial_index.build(self._session, target, name, writer.encoder)
        return count

    def _create_temporary(self, target: TableName, definitions: str, replaces: bool) -> int:
        """In place: a temporary table that holds rows can be neither renamed nor dropped."""
        session = self._session
        if replaces:
            session.execute(f"TRUNCATE TABLE {target}")
            session.execute(f"DROP TABLE {target} PURGE")
        session.execute(
            f"CREATE GLOBAL TEMPORARY TABLE {target} ({definitions}) ON COMMIT PRESERVE ROWS"
        )
        try:
            return self._fill(target)[0]
        except BaseException:
            staging.drop_quietly(session, target, truncate=True)
            raise

    def _fill(self, name: TableName) -> tuple[int, Load]:
        table = names.describe_table(self._session, name)
        load = self._load(table, table.columns)
        with self._session.all_or_nothing():
            count = load.run(self._batches)
        self._session.commit()
        return count, load

    def _require_no_changes(self) -> None:
        self._session.forbid_within_load()
        self._session.require_no_changes(
            "creating a table would also commit this connection's pending changes, as all of "
            "Oracle's DDL does"
        )

    def _check_replaceable(self, existing: Existing) -> None:
        name = quote_name(existing.name)
        if self._mode != "replace":
            advice = "use mode='append' or mode='replace'"
            if existing.name != self._target.name:
                advice = (
                    f"a second table {quote_name(self._target.name)} would be mistaken for it. "
                    f"To append to it or replace it, pass the name {existing.name!r}"
                )
            raise DriverError(Status.ALREADY_EXISTS, f"{name} already exists; {advice}", 955)
        if not existing.is_table:
            raise DriverError(
                Status.ALREADY_EXISTS, f"{name} is a view or synonym, not a table; drop it first"
            )
        if existing.is_temporary != self._is_temporary:
            raise DriverError(
                Status.ALREADY_EXISTS,
                f"{name} is a {'temporary' if existing.is_temporary else 'permanent'} table; "
                f"pass temporary={existing.is_temporary} to replace it, or drop it first",
            )

    def _column_names(self, fold: bool) -> list[str]:
        column_names = [
            folded(name) if fold or is_indexed else name
            for name, is_indexed in zip(self._schema.names, self._indexed, strict=True)
        ]
        names.check_new_names(column_names, "column", self._session.facts.max_identifier_length)
        return column_names

    def _chosen_types(self) -> dict[int, str]:
        """By column index. A name that the data lacks is no error, as in column_types."""
        indices = {folded(name): index for index, name in enumerate(self._schema.names)}
        indices |= {name: index for index, name in enumerate(self._schema.names)}
        chosen = {}
        for name, text in self._options["ingest.column_types"]:
            if not _ORACLE_TYPE.fullmatch(text) or "--" in text:
                raise DriverError(
                    Status.INVALID_ARGUMENT,
                    f"ingest.column_types: {text!r} is not an Oracle type; write it as "
                    "NUMBER(12,2), VARCHAR2(100 CHAR) or TIMESTAMP(3) WITH TIME ZONE",
                )
            if (found := names.resolve(name, indices)) is not None:
                chosen[indices[found]] = text
        return chosen
