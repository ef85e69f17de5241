"""The clients under test, behind one interface. Each instance is one connection."""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from benchmarks.shapes import GEOMETRY, SRID, Shape
from tests.sandbox.server import Server


class Unsupported(Exception):
    """The contender does not offer what the case needs."""


class Contender:
    # Rows for each round trip, of which the harness picks the fastest. Empty for no tuning.
    sizes: tuple[int, ...] = ()

    def __init__(self, server: Server, shape: Shape, size: int | None = None) -> None:
        self.shape = shape
        self.size = size
        self.connection = self.connect(server)
        self.cursor = self.connection.cursor()

    def connect(self, server: Server) -> Any:
        raise NotImplementedError

    def close(self) -> None:
        self.cursor.close()
        self.connection.close()

    def execute(self, sql: str) -> None:
        self.cursor.execute(sql)
        self.connection.commit()

    def fetchall(self, sql: str) -> list[tuple]:
        self.cursor.execute(sql)
        return self.cursor.fetchall()

    def iterate(self, sql: str) -> Iterator[tuple]:
        self.cursor.execute(sql)
        return iter(self.cursor)

    def fetchone(self, sql: str, parameters: tuple | None = None) -> tuple:
        self.cursor.execute(sql, parameters)
        return self.cursor.fetchone()

    def executemany(self, table: str, rows: list) -> None:
        self.cursor.executemany(self.shape.insert_sql(table, isinstance(rows[0], dict)), rows)
        self.connection.commit()


class Adbc(Contender):
    def read(self, sql: str) -> pa.Table:
        self.cursor.execute(sql)
        return self.cursor.fetch_arrow_table()

    def stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        self.cursor.execute(sql)
        return iter(self.cursor.fetch_record_batch())

    def pandas(self, sql: str) -> Any:
        import pandas

        return pandas.read_sql(sql, self.connection)

    def polars(self, sql: str) -> Any:
        import polars

        return polars.read_database(sql, self.connection)

    def append(self, table: str, data: pa.Table | pa.RecordBatchReader) -> None:
        self.cursor.adbc_ingest(table, data, mode="append")
        self.connection.commit()

    def create(self, table: str, data: pa.Table) -> None:
        self.cursor.adbc_ingest(table, data, mode="create")
        self.connection.commit()


class Ours(Adbc):
    def connect(self, server: Server) -> Any:
        from adbc_arrowttc import dbapi

        self.uri = server.uri
        return dbapi.connect(server.uri)

    def partitioned(self, sql: str, key: str) -> pa.RecordBatchReader:
        from adbc_arrowttc.partitioned import read_partitioned

        return read_partitioned(self.uri, sql, partition_on=key, partitions=4)


class AdbcDriverOracle(Adbc):
    def connect(self, server: Server) -> Any:
        from adbc_driver_oracle import dbapi

        options = {}
        if server.options.get("ssl_mode", "disable") != "disable":
            options["adbc.oracle.tls"] = "true"
        if root := server.options.get("ssl_root_cert"):
            options |= {"adbc.oracle.tls": "true", "adbc.oracle.tls.ca_cert": root}
        return dbapi.connect(dataclasses.replace(server, options={}).uri, db_kwargs=options)


class Oracledb(Contender):
    """python-oracledb's Arrow calls where it has them, and Python objects where it has none."""

    sizes = (1_000, 10_000, 100_000)

    def __init__(self, server: Server, shape: Shape, size: int | None = None) -> None:
        super().__init__(server, shape, size or 10_000)
        self.cursor.arraysize = self.cursor.prefetchrows = self.size
        # Its default of float64 is faster, and is enough for up to 15 digits.
        self._needs_decimals = any(
            pa.types.is_decimal(column.arrow_type) and column.arrow_type.precision > 15
            for column in shape.columns
        )
        self._has_arrow_path = not (shape.has("JSON") or shape.has(GEOMETRY))

    def connect(self, server: Server) -> Any:
        import oracledb

        try:
            return server.oracledb()
        except oracledb.Error as error:
            if "DPY-3001" in str(error):
                raise Unsupported("thin mode has no native encryption") from None
            raise

    def read(self, sql: str) -> pa.Table:
        if self._has_arrow_path:
            frame = self.connection.fetch_df_all(
                sql, arraysize=self.size, fetch_decimals=self._needs_decimals
            )
            return pa.table(frame)
        convert = _documents_to_text if self.shape.has("JSON") else _objects_to_wkb
        self.cursor.execute(sql)
        batches = []
        while rows := self.cursor.fetchmany():
            ids, values = zip(*rows, strict=True)
            batches.append(pa.record_batch([pa.array(ids), convert(values)], ["ID", "VALUE"]))
        return pa.Table.from_batches(batches)

    def stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        for frame in self.connection.fetch_df_batches(
            sql, size=self.size, fetch_decimals=self._needs_decimals
        ):
            yield from pa.table(frame).to_batches()

    def pandas(self, sql: str) -> Any:
        return self.read(sql).to_pandas()

    def polars(self, sql: str) -> Any:
        import polars

        return polars.from_arrow(self.read(sql))

    def executemany(self, table: str, rows: list) -> None:
        import oracledb

        by_name = isinstance(rows[0], dict)
        types = {  # or it binds a datetime as DATE, and drops the fraction
            column.name: oracledb.DB_TYPE_TIMESTAMP if "TIMESTAMP" in column.oracle_type else None
            for column in self.shape.columns
        }
        if any(types.values()) and by_name:
            self.cursor.setinputsizes(**types)
        elif any(types.values()):
            self.cursor.setinputsizes(*types.values())
        self.cursor.executemany(self.shape.insert_sql(table, by_name), rows, batch_size=self.size)
        self.connection.commit()

    def append(self, table: str, data: pa.Table | pa.RecordBatchReader) -> None:
        import oracledb

        sql = self.shape.insert_sql(table)
        if not self._has_arrow_path:
            for batch in data.to_batches(self.size):
                values = batch[1].to_pylist()
                if self.shape.has("JSON"):
                    self.cursor.setinputsizes(None, oracledb.DB_TYPE_JSON)
                    values = map(json.loads, values)
                else:
                    values = _wkb_to_objects(self.connection, values)
                self.cursor.executemany(sql, list(zip(batch[0].to_pylist(), values, strict=True)))
        else:
            for part in [data] if isinstance(data, pa.Table) else data:
                self.cursor.executemany(sql, part, batch_size=self.size)
        self.connection.commit()

    def create(self, table: str, data: pa.Table) -> None:
        self.cursor.execute(self.shape.create_sql(table))
        self.append(table, data)


def _documents_to_text(documents: tuple) -> pa.Array:
    encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=float)
    return pa.array(map(encoder.encode, documents), pa.string())


def _objects_to_wkb(objects: tuple) -> pa.Array:
    import numpy
    import shapely

    if objects[0].SDO_GTYPE == 2001:
        points = [each.SDO_POINT for each in objects]
        geometries = shapely.points([(point.X, point.Y) for point in points])
    else:
        ordinates = numpy.array([each.SDO_ORDINATES.aslist() for each in objects], float)
        geometries = shapely.polygons(ordinates.reshape(len(objects), -1, 2))
    return pa.array(shapely.to_wkb(geometries, byte_order=1), pa.binary())


def _wkb_to_objects(connection: Any, values: list[bytes]) -> Iterator[Any]:
    import shapely

    geometry, point, elements, ordinates = (
        connection.gettype(f"MDSYS.SDO_{name}")
        for name in ("GEOMETRY", "POINT_TYPE", "ELEM_INFO_ARRAY", "ORDINATE_ARRAY")
    )
    one_ring = elements.newobject([1, 1003, 1])
    coordinates = shapely.get_coordinates(shapely.from_wkb(values))
    for row in coordinates.reshape(len(values), -1).tolist():
        result = geometry.newobject()
        result.SDO_SRID = SRID
        if len(row) == 2:
            location = point.newobject()
            location.X, location.Y = row
            result.SDO_GTYPE, result.SDO_POINT = 2001, location
        else:
            result.SDO_GTYPE, result.SDO_ELEM_INFO = 2003, one_ring
            result.SDO_ORDINATES = ordinates.newobject(row)
        yield result


CONTENDERS: dict[str, type[Contender]] = {
    "ours": Ours,
    "oracledb": Oracledb,
    "adbc-driver-oracle": AdbcDriverOracle,
}
