"""Cuts and joins the caller's batches into pieces of about one request each."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from adbc_arrowttc.errors import DriverError, Status
from adbc_arrowttc.session import cancellation
from adbc_arrowttc.session.changes import MOST_ROWS
from adbc_arrowttc.session.rows import REQUEST_BYTES
from adbc_arrowttc.types import arrays

_FEWEST_ROWS = 16


def batches_of(data: Any) -> Iterable[Any]:
    """`data` is a record batch, or a reader of them."""
    return [data] if isinstance(data, pa.RecordBatch) else _pull(data)


def _pull(reader: Iterable[Any]) -> Iterator[Any]:
    """The caller's batches, with its failures as ours."""
    rows, batches = 0, iter(reader)
    while True:
        operation = cancellation.current()
        try:
            batch = operation.expose(next, batches, None)
        except DriverError:  # from converting its batches
            raise
        except Exception as error:
            operation.check()
            reason = str(error).partition(". Detail: Python exception:")[0]
            is_interrupt = "KeyboardInterrupt" in str(error) or isinstance(error, pa.ArrowCancelled)
            status = Status.CANCELLED if is_interrupt else Status.IO
            raise DriverError(status, f"the source failed after {rows} rows: {reason}") from error
        operation.check()
        if batch is None:
            return
        rows += batch.num_rows
        yield batch


def chunks(batches: Iterable[Any]) -> Iterator[list[Any]]:
    """Lists of plain columns, none empty, that together hold the batches' rows in order."""
    held: list[list[Any]] = []
    rows = size = 0
    for columns, weight in _slices(batches):
        if held and (rows + len(columns[0]) > MOST_ROWS or size + weight > REQUEST_BYTES):
            yield _joined(held)
            held, rows, size = [], 0, 0
        held.append(columns)
        rows, size = rows + len(columns[0]), size + weight
    if held:
        yield _joined(held)


def _slices(batches: Iterable[Any]) -> Iterator[tuple[list[Any], int]]:
    # Only decoding shows what a dictionary or a view weighs, so each slice sizes the next.
    for batch in batches:
        count, first = batch.num_rows, 0
        step = min(4096, count * REQUEST_BYTES // max(batch.get_total_buffer_size(), 1))
        while first < count:
            cancellation.current().check()
            step = max(_FEWEST_ROWS, min(step, MOST_ROWS))
            piece = batch.slice(first, step) if first or count > step else batch
            columns = [arrays.plain(column) for column in piece.columns]
            weight = sum(map(_weight, columns))
            yield columns, weight
            first += step
            step = min(16 * step, step * REQUEST_BYTES // max(weight, 1))


def _weight(array: Any) -> int:
    try:
        return int(array.nbytes)
    except pa.ArrowException:  # not every nested layout can be measured
        return 64 * len(array)


def _joined(pieces: list[list[Any]]) -> list[Any]:
    if len(pieces) == 1:
        return pieces[0]
    return [pa.concat_arrays(parts) for parts in zip(*pieces, strict=True)]
