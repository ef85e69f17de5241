# cython: language_level=3, annotation_typing=False
"""Binds for the Python values that a `Collector` has taken."""

from typing import Any

import pyarrow as pa

from adbc_arrowttc.codec.faults import Unfit
from adbc_arrowttc.codec.python_encode import Collector, Floats, Form
from adbc_arrowttc.codec.vector import VectorFormat
from adbc_arrowttc.net.negotiated import Negotiated
from adbc_arrowttc.ttc.columns import BINARY_TYPES, TEXT_TYPES, Column, Type
from adbc_arrowttc.ttc.slots import Bind, Slot
from adbc_arrowttc.ttc.sql import Kind
from adbc_arrowttc.types import charsets, python_values
from adbc_arrowttc.types.choosing import has_boolean, has_vector
from adbc_arrowttc.types.parameters import FLOAT_TYPES, bind_as, bind_parameter
from adbc_arrowttc.types.writing import BIND_SIZES, sized_slot

_SLOTS = {
    Form.NOTHING: Slot(Type.VARCHAR, 1, 1),  # which converts to nearly any type
    Form.NUMBER: Slot(Type.NUMBER),
    Form.DOUBLE: Slot(Type.BINARY_DOUBLE),
    Form.BOOLEAN: Slot(Type.BOOLEAN),
    Form.DATE: Slot(Type.DATE),
    Form.TIMESTAMP: Slot(Type.TIMESTAMP),
    Form.ZONED: Slot(Type.TIMESTAMP_TZ),
}
_TEXT, _BYTES, _PLSQL = Form.TEXT, Form.BYTES, Kind.PLSQL
# A NULL of these types needs no more than its type.
_TYPED_NULLS = frozenset(
    {slot.type for slot in _SLOTS.values() if not slot.size}
    | {Type.BINARY_FLOAT, Type.TIMESTAMP_LTZ, Type.INTERVAL_DS, Type.INTERVAL_YM}
)
_DECLARED_ADAPTERS: dict[int, Any] = {
    Type.JSON: python_values.as_document,
    Type.VECTOR: python_values.as_vector,
    **dict.fromkeys(BINARY_TYPES, python_values.as_bytes),
}
_BINARY_VECTOR = Column("", Type.VECTOR, vector_format=VectorFormat.BINARY)
_YEAR_TO_MONTH = Column("", Type.INTERVAL_YM, precision=9)
_bind = tuple.__new__  # a named tuple's own constructor takes longer than encoding its value
_SHORT_TEXT = Slot(Type.VARCHAR, BIND_SIZES[0], 1)


def new_collector(kind: Kind, facts: Negotiated, declared: Column | None, is_many: bool) -> Any:
    """`declared` is the type that setinputsizes gave the parameter."""
    collector = Collector(python_values.adapt, kind is _PLSQL or has_boolean(facts), is_many)
    if declared is not None:
        send_floats(
            collector, Floats.TO_BINARY if declared.type in FLOAT_TYPES else Floats.TO_OTHER
        )
        if declared.type in _DECLARED_ADAPTERS:
            collector.adapt, collector.adapts_all = _DECLARED_ADAPTERS[declared.type], True
    return collector


def send_floats(collector: Any, floats: int) -> None:
    collector.floats = floats
    if floats == Floats.TO_BINARY:
        collector.adapt = python_values.adapt_for_binary_floats


def bind_collected(values: Any, kind: Kind, facts: Negotiated, declared: Column | None) -> Bind:
    form = values.form
    slot = _SLOTS.get(form)
    if slot is not None:
        return _bind(
            Bind, (slot if declared is None else _as_declared(slot, form, declared), values)
        )
    if form == _BYTES:
        return Bind(sized_slot(Type.RAW, 0, values.longest, facts), values)
    if form != _TEXT:
        return _bind_deferred(values, kind, facts)
    is_national = declared is not None and declared.is_national
    if is_national or not (values.is_ascii or facts.charset in charsets.UNICODE):
        texts = values.slice(0, len(values)).view(pa.large_utf8())
        if is_national:
            bind = bind_as(texts, Column("", Type.VARCHAR, is_national=True), facts)
        else:
            bind = bind_parameter(pa.field("", texts.type), texts, kind, facts)
    elif values.longest <= _SHORT_TEXT.size:
        bind = _bind(Bind, (_SHORT_TEXT, values))
    else:
        bind = Bind(sized_slot(Type.VARCHAR, 1, values.longest, facts), values)
    if declared is not None and declared.type == Type.CHAR and not bind.slot.is_long(facts):
        return Bind(bind.slot._replace(type=Type.CHAR), bind.values)  # compared blank-padded
    return bind


def _as_declared(slot: Slot, form: int, declared: Column) -> Slot:
    """The declared type is used where the same bytes are a value of it, so it alters none."""
    if form == Form.NOTHING and declared.type in TEXT_TYPES:
        return slot._replace(form=2 if declared.is_national else 1)
    if form == Form.NOTHING and declared.type in BINARY_TYPES:
        return Slot(Type.RAW, 1)
    is_null = form == Form.NOTHING and declared.type in _TYPED_NULLS
    if is_null or (form == Form.DATE and declared.type == Type.TIMESTAMP):
        return Slot(declared.type)
    return slot


def _bind_deferred(values: Any, kind: Kind, facts: Negotiated) -> Bind:
    items, type = values.deferred, values.deferred_type
    items = items + [None] * (len(values) - len(items))
    try:
        array = pa.array(items, getattr(type, "storage_type", type))
    except UnicodeEncodeError as error:
        raise Unfit(
            "the document holds a lone surrogate, which is no character; remove it",
            items.index(error.object),
        ) from None
    if type is python_values.MONTHS:
        return bind_as(array, _YEAR_TO_MONTH, facts)
    if type is python_values.BINARY_VECTOR and has_vector(facts):
        return bind_as(array, _BINARY_VECTOR, facts)
    return bind_parameter(pa.field("", type), array, kind, facts)
