"""Arrow's many layouts reduced to the few that the encoders read, and casts that name a row."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from adbc_arrowttc.codec.faults import Unfit
from adbc_arrowttc.codec.number_encode import TextNumberEncoder

JSON_EXTENSION = "arrow.json"
NAME_KEY, METADATA_KEY = b"ARROW:extension:name", b"ARROW:extension:metadata"
# pyarrow has no constructors for Arrow's two older interval types.
_MONTH_INTERVAL, _DAY_TIME_INTERVAL = "month_interval", "day_time_interval"
_ARROW_ERRORS = (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowCapacityError)


def value_type(type: Any) -> Any:
    """The type within any dictionary or run ends."""
    while pa.types.is_dictionary(type) or pa.types.is_run_end_encoded(type):
        type = type.value_type
    return type


def extension_name(field: Any) -> str:
    """Whether or not the extension is registered with pyarrow."""
    name = getattr(value_type(field.type), "extension_name", None)
    return str(name or (field.metadata or {}).get(NAME_KEY, b"").decode(errors="replace"))


def extension_metadata(field: Any) -> bytes:
    """The extension's parameters. pyarrow does not give those of the types built into it."""
    if serialize := getattr(value_type(field.type), "__arrow_ext_serialize__", None):
        return bytes(serialize())
    return bytes((field.metadata or {}).get(METADATA_KEY, b""))


def plain_type(type: Any) -> Any:
    """The type of what `plain` gives."""
    if isinstance(type, pa.BaseExtensionType):
        return pa.bool_() if type.extension_name == "arrow.bool8" else plain_type(type.storage_type)
    if pa.types.is_dictionary(type) or pa.types.is_run_end_encoded(type):
        type = plain_type(type.value_type)
        # Decoded, the values may outgrow 32-bit offsets.
        return {pa.utf8(): pa.large_utf8(), pa.binary(): pa.large_binary()}.get(type, type)
    if pa.types.is_string_view(type):
        return pa.large_utf8()
    if pa.types.is_binary_view(type) or pa.types.is_fixed_size_binary(type):
        return pa.large_binary()
    if pa.types.is_interval(type) and str(type) in (_MONTH_INTERVAL, _DAY_TIME_INTERVAL):
        return pa.month_day_nano_interval()
    return type


def plain(array: Any) -> Any:
    """The same values with no extension, dictionary, run ends or views."""
    type = array.type
    wanted = plain_type(type)
    if wanted is type:
        return array
    if isinstance(type, pa.BaseExtensionType):
        return plain(array.storage).cast(wanted)
    if pa.types.is_dictionary(type):
        return _take(plain(array.dictionary).cast(wanted), array.indices)
    if pa.types.is_run_end_encoded(type):
        runs = pa.arange(0, len(array.run_ends))
        positions = pa.RunEndEncodedArray.from_arrays(array.run_ends, runs)
        indices = compute().run_end_decode(positions.slice(array.offset, len(array)))
        return _take(plain(array.values).cast(wanted), indices)
    if pa.types.is_interval(type):
        return _widen_intervals(array)
    if array.offset and pa.types.is_fixed_size_binary(type):
        array = pa.concat_arrays([array])  # the cast's cost grows with the offset
    return array.cast(wanted)


def _take(values: Any, indices: Any) -> Any:
    try:
        return values.take(indices)
    except pa.ArrowNotImplementedError:  # nested values with a view or run ends within
        null = pa.nulls(1, values.type)
        rows = (null if i is None else values.slice(i, 1) for i in indices.to_pylist())
        return pa.concat_arrays([values.slice(0, 0), *rows])


def _widen_intervals(array: Any) -> Any:
    """Arrow has no cast to month_day_nano, so its 16 bytes are laid out as two int64."""
    pc = compute()
    if str(array.type) == _MONTH_INTERVAL:
        first = array.view(pa.uint32()).cast(pa.int64())
        nanoseconds = pc.multiply(first, 0)
    else:
        packed = array.view(pa.int64())  # days in the lower half, milliseconds in the upper
        first = pc.shift_left(packed, 32)
        nanoseconds = pc.multiply(pc.shift_right(packed, 32), 1_000_000)
    rows = pa.arange(0, 2 * len(array))
    order = pc.add(pc.shift_right(rows, 1), pc.multiply(pc.bit_wise_and(rows, 1), len(array)))
    words = pa.concat_arrays([first, nanoseconds]).take(order)
    buffers = [array.is_valid().buffers()[1], words.buffers()[1]]
    return pa.Array.from_buffers(pa.month_day_nano_interval(), len(array), buffers)


def shortest_text(numbers: Any) -> Any:
    """For a float, the fewest digits that read back as the same one."""
    if not pa.types.is_float16(numbers.type):
        return numbers.cast(pa.large_utf8())
    # Arrow prints a float16 as the float32 that equals it. numpy comes with shapely.
    distinct = numbers.cast(pa.float32()).dictionary_encode()
    halves = distinct.dictionary.to_numpy().astype("float16")
    return pa.array(map(str, halves), pa.large_utf8()).take(distinct.indices)


def same_number(texts: Any, others: Any) -> Any:
    """Whether two decimal spellings agree to NUMBER's 40 digits."""
    encoder = TextNumberEncoder(may_round=True)
    return compute().equal(encoder.encode(texts), encoder.encode(others))


def compute() -> Any:
    """pyarrow.compute, which is slow to import and which most queries never need."""
    import pyarrow.compute

    return pyarrow.compute


def is_text(type: Any) -> bool:
    return bool(pa.types.is_string(type) or pa.types.is_large_string(type))


def is_binary(type: Any) -> bool:
    return bool(pa.types.is_binary(type) or pa.types.is_large_binary(type))


def is_list(type: Any) -> bool:
    return isinstance(
        type,
        pa.ListType
        | pa.LargeListType
        | pa.FixedSizeListType
        | pa.ListViewType
        | pa.LargeListViewType,
    ) and not pa.types.is_map(type)


def regroup(array: Any, items: Any) -> Any:
    """A large list with the shape of the list `array`, holding `items` for its flattened ones."""
    pc = compute()
    lengths = pc.list_value_length(array).cast(pa.int64()).fill_null(0)
    offsets = pa.concat_arrays([pa.array([0], pa.int64()), pc.cumulative_sum(lengths)])
    return pa.LargeListArray.from_arrays(offsets, items, mask=array.is_null())


def map_entries(array: Any) -> tuple[Any, Any]:
    """A map's offsets from 0, and the structs of key and item that they point into."""
    first, last = array.offsets[0], array.offsets[-1]
    entries = array.values.slice(first.as_py(), last.as_py() - first.as_py())
    return compute().subtract(array.offsets, first), entries


def shown(array: Any, row: int) -> str:
    """A value, short enough for a message."""
    value = array[row]
    try:
        text = repr(value.as_py()) if is_text(array.type) else str(value.as_py())
    except (ValueError, OverflowError):  # beyond Python's dates, or not UTF-8
        text = str(getattr(value, "value", "the value"))
    return text if len(text) <= 80 else text[:77] + "..."


def convert(array: Any, conversion: Callable[[Any], Any], problem: str) -> Any:
    """Runs a vectorised conversion. If it fails, halving the array finds the row to blame."""
    try:
        return conversion(array)
    except _ARROW_ERRORS:
        low, high = 0, len(array)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            conversion(array.slice(low, middle - low))
            low = middle
        except _ARROW_ERRORS:
            high = middle
    raise Unfit(f"{shown(array, low)} {problem}", low)


def require(array: Any, holds: Any, problem: str) -> None:
    """Fails at the first row where the boolean array `holds` is false."""
    if holds.false_count:
        row = compute().index(holds, False).as_py()
        raise Unfit(f"{shown(array, row)} {problem}", row)
