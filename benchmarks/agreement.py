"""Checks a contender's result against the rows that a shape was generated from."""

import json

import pyarrow as pa

from benchmarks.shapes import Shape


class WrongResult(Exception):
    pass


def check_row_count(actual: int, expected: int) -> None:
    if actual != expected:
        raise WrongResult(f"{actual:,} rows, expected {expected:,}")


def check_table(shape: Shape, actual: pa.Table, expected: pa.Table, exact_types: bool) -> None:
    """Compares values in any row order. Without `exact_types`, any Arrow type may hold them."""
    check_row_count(len(actual), len(expected))
    if actual.num_columns != expected.num_columns:
        raise WrongResult(f"{actual.num_columns} columns, expected {expected.num_columns}")
    converted = []
    for column, values in zip(shape.columns, actual.columns, strict=True):
        if isinstance(values.type, pa.BaseExtensionType):
            values = pa.chunked_array([chunk.storage for chunk in values.chunks])
        wanted = pa.utf8() if column.is_bare_number else column.arrow_type
        if exact_types and values.type != wanted:
            raise WrongResult(f"{column.name} is {values.type}, expected {wanted}")
        converted.append(values.cast(column.arrow_type))
    actual, expected = _in_order(pa.table(converted, expected.column_names)), _in_order(expected)
    for column in shape.columns:
        if actual[column.name].equals(expected[column.name]):
            continue
        parse = json.loads if column.oracle_type == "JSON" else lambda value: value
        pairs = zip(actual[column.name].to_pylist(), expected[column.name].to_pylist(), strict=True)
        for row, (got, wanted) in enumerate(pairs):
            if parse(got) != parse(wanted):
                raise WrongResult(f"{column.name}, row {row}: {got!r:.60}, not {wanted!r:.60}")


def _in_order(table: pa.Table) -> pa.Table:
    keys = ["ID"] if "ID" in table.column_names else ["L_ORDERKEY", "L_LINENUMBER"]
    return table.sort_by([(key, "ascending") for key in keys])
