"""The kinds of work that a case can time, each with the check that comes before it."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from benchmarks.agreement import check_row_count, check_table
from benchmarks.contenders import Contender, Oracledb, Ours, Unsupported
from benchmarks.shapes import Shape, repeat
from tests.sandbox.server import Server

CHECK_TABLE = "BENCH_CHECK"
ROWS_CHECKED_AFTER_WRITING = 150
ROWS_IN_STREAMED_BATCH = 50_000


def rows_checked_on_reading(shape: Shape, rows: int) -> int:
    return min(rows, shape.block_rows + 100)


def drop_table(admin: Any, table: str) -> None:
    import oracledb

    try:
        admin.cursor().execute(f"DROP TABLE {table} PURGE")
    except oracledb.DatabaseError as error:
        if error.args[0].code != 942:
            raise


@dataclass
class Action:
    """One connection's share of a case. Only `run` is timed."""

    connect: Callable[[], Contender]
    shape: Shape
    block: pa.Table
    rows: int
    # The same database, on a link that python-oracledb can use.
    admin: Server
    thread: int

    def __post_init__(self) -> None:
        self.client: Any = self.connect()

    def check(self) -> None:
        """Does the work on a small input, and compares every value."""

    def prepare(self) -> None:
        """Comes before each timed series of runs."""

    def run(self) -> Any:
        raise NotImplementedError

    def confirm(self, result: Any, calls: int) -> None:
        """Comes after each timed series, with the result of its last run."""

    def close(self) -> None:
        self.client.close()


class Connect(Action):
    def run(self) -> None:
        self.connect().close()


class Read(Action):
    gives_arrow = True

    def fetch(self, sql: str) -> Any:
        return self.client.read(sql)

    def as_arrow(self, result: Any) -> pa.Table:
        return result

    def sql(self, rows: int) -> str:
        return f"SELECT * FROM {self.shape.source_table(rows)}"

    def check(self) -> None:
        rows = rows_checked_on_reading(self.shape, self.rows)
        actual = self.as_arrow(self.fetch(self.sql(rows)))
        exact_types = self.gives_arrow and isinstance(self.client, Ours)
        check_table(self.shape, actual, repeat(self.block, rows), exact_types)

    def run(self) -> Any:
        return self.fetch(self.sql(self.rows))

    def confirm(self, result: Any, calls: int) -> None:
        check_row_count(len(result), self.rows)


class Stream(Read):
    def batches(self, sql: str) -> Any:
        return self.client.stream(sql)

    def fetch(self, sql: str) -> pa.Table:
        return pa.Table.from_batches(self.batches(sql))

    def run(self) -> range:
        return range(sum(len(batch) for batch in self.batches(self.sql(self.rows))))


class Partitioned(Stream):
    """Four partitions. Its time includes logging in and planning."""

    def batches(self, sql: str) -> Any:
        if not isinstance(self.client, Ours):
            raise Unsupported("no partitioned reads")
        return self.client.partitioned(sql, self.shape.columns[0].name)


class Fetchall(Read):
    gives_arrow = False

    def fetch(self, sql: str) -> list[tuple]:
        return self.client.fetchall(sql)

    def as_arrow(self, result: list[tuple]) -> pa.Table:
        columns = [pa.array(values) for values in zip(*result, strict=True)]
        return pa.table(columns, self.block.column_names)


class Iterate(Fetchall):
    def fetch(self, sql: str) -> list[tuple]:
        return list(self.client.iterate(sql))

    def run(self) -> range:
        count = 0
        for _ in self.client.iterate(self.sql(self.rows)):
            count += 1
        return range(count)


class Fetchone(Fetchall):
    """One row from a statement that the cache holds."""

    parameters: tuple | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.text = self.sql(1)

    def fetch(self, sql: str) -> list[tuple]:
        return [self.client.fetchone(sql, self.parameters)]

    def run(self) -> list[tuple]:
        return [self.client.fetchone(self.text, self.parameters)]


class Lookup(Fetchone):
    """The same with a parameter."""

    parameters = (7,)

    def sql(self, rows: int) -> str:
        return f"{super().sql(rows)} WHERE :1 > 0"


class Pandas(Read):
    gives_arrow = False

    def fetch(self, sql: str) -> Any:
        return self.client.pandas(sql)

    def as_arrow(self, result: Any) -> pa.Table:
        return pa.Table.from_pandas(result, preserve_index=False)


class Polars(Read):
    gives_arrow = False

    def fetch(self, sql: str) -> Any:
        return self.client.polars(sql)

    def as_arrow(self, result: Any) -> pa.Table:
        return result.to_arrow()


class Append(Action):
    """Timed rows go to a table that the synthetic server only counts; checked rows are stored."""

    creates_table = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.sink = f"BENCH_SINK_{self.thread}"
        self.data = self.make_input(self.rows)
        self.reset(self.sink)

    def make_input(self, rows: int) -> Any:
        return repeat(self.block, rows).combine_chunks()

    def write(self, table: str, data: Any) -> None:
        self.client.append(table, data)

    def reset(self, table: str) -> None:
        with self.admin.oracledb() as admin:
            drop_table(admin, table)
        if not self.creates_table:
            self.client.execute(self.shape.create_sql(table))

    def check(self) -> None:
        rows = min(self.rows, ROWS_CHECKED_AFTER_WRITING)
        self.reset(CHECK_TABLE)
        self.write(CHECK_TABLE, self.make_input(rows))
        with contextlib.closing(Oracledb(self.admin, self.shape)) as reader:
            stored = reader.read(f"SELECT * FROM {CHECK_TABLE}")
        check_table(self.shape, stored, repeat(self.block, rows), exact_types=False)
        self.prepare()
        self.write(self.sink, self.make_input(1))  # So that the server has looked the table up.

    def prepare(self) -> None:
        if self.creates_table:
            with contextlib.suppress(Exception):  # If it was there and stays, CREATE will say so.
                self.client.execute(f"DROP TABLE {self.sink} PURGE")
        else:
            self.client.execute(f"TRUNCATE TABLE {self.sink}")

    def run(self) -> None:
        self.write(self.sink, self.data)

    def confirm(self, result: None, calls: int) -> None:
        [(count,)] = self.client.fetchall(f"SELECT COUNT(*) FROM {self.sink}")
        check_row_count(int(count), self.rows * calls)

    def close(self) -> None:
        super().close()
        with self.admin.oracledb() as admin:
            drop_table(admin, self.sink)
            drop_table(admin, CHECK_TABLE)


class Create(Append):
    creates_table = True

    def write(self, table: str, data: pa.Table) -> None:
        self.client.create(table, data)


class AppendStream(Append):
    def make_input(self, rows: int) -> list[pa.RecordBatch]:
        size = ROWS_IN_STREAMED_BATCH
        [batch] = repeat(self.block, size).combine_chunks().to_batches()
        return [batch.slice(0, rows - index * size) for index in range(math.ceil(rows / size))]

    def write(self, table: str, data: list[pa.RecordBatch]) -> None:
        self.client.append(table, pa.RecordBatchReader.from_batches(self.block.schema, data))


class Executemany(Append):
    def make_input(self, rows: int) -> list[tuple]:
        columns = repeat(self.block, rows).columns
        return list(zip(*(column.to_pylist() for column in columns), strict=True))

    def write(self, table: str, data: list[tuple]) -> None:
        self.client.executemany(table, data)


class ExecutemanyDicts(Executemany):
    def make_input(self, rows: int) -> list[dict]:
        return repeat(self.block, rows).to_pylist()


class ExecutemanyArrow(Append):
    def write(self, table: str, data: pa.Table) -> None:
        if isinstance(self.client, Oracledb):  # whose append is that already
            self.client.append(table, data)
        else:
            self.client.executemany(table, data)


ACTIONS: dict[str, type[Action]] = {
    "connect": Connect,
    "read": Read,
    "stream": Stream,
    "partitioned": Partitioned,
    "fetchall": Fetchall,
    "iterate": Iterate,
    "fetchone": Fetchone,
    "lookup": Lookup,
    "pandas": Pandas,
    "polars": Polars,
    "append": Append,
    "append_stream": AppendStream,
    "create": Create,
    "executemany": Executemany,
    "executemany_dicts": ExecutemanyDicts,
    "executemany_arrow": ExecutemanyArrow,
}
