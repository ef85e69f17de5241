"""A cached query reuses its builders, and hands a small result over without pyarrow."""

import gc
from decimal import Decimal

import pyarrow as pa


def test_each_execution_gives_its_own_rows_and_they_outlive_the_next(any_conn, table):
    amounts = [Decimal(n) / 4 if n % 3 else None for n in range(1200)]
    data = pa.table(
        {
            "ID": range(1200),
            "AMOUNT": pa.array(amounts, pa.decimal128(9, 2)),
            "NOTE": [None if n % 5 == 0 else "é" * (1 + n % 7) for n in range(1200)],
        }
    )
    ranges = [(0, 1), (1, 2), (5, 5), (0, 20), (1, 3), (0, 1200), (15, 16), (7, 300), (1, 2)]
    query = f"SELECT * FROM {table} WHERE id >= :1 AND id < :2 ORDER BY id"
    with any_conn.cursor() as cursor:
        cursor.adbc_ingest(table, data)
        results = [cursor.execute(query, bounds).fetch_arrow_table() for bounds in ranges]
    gc.collect()
    for (first, stop), result in zip(ranges, results, strict=True):
        result.validate(full=True)
        assert result.equals(data.slice(first, stop - first))


def test_a_changed_mapping_is_not_served_by_the_old_builders(conn):
    half = Decimal("0.5")
    with conn.cursor() as cursor:
        for mapping, expected in [("string", "0.5"), ("double", 0.5), ("auto", half)] * 2:
            cursor.adbc_statement.set_options(number_mapping=mapping)
            assert cursor.execute("SELECT 1/2 FROM dual").fetchall() == [(expected,)]
            assert type(cursor.execute(None).fetchone()[0]) is type(expected)
