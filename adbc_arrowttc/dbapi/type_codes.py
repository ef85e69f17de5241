"""PEP 249's type objects, the type codes that equal them, and a result's description."""

from typing import Any, NamedTuple

from adbc_arrowttc.ttc.columns import Column, Type

__all__ = [
    "BINARY", "BLOB", "CLOB", "DATETIME", "DB_TYPE_BINARY_DOUBLE", "DB_TYPE_BINARY_FLOAT",
    "DB_TYPE_BINARY_INTEGER", "DB_TYPE_BLOB", "DB_TYPE_BOOLEAN", "DB_TYPE_CHAR", "DB_TYPE_CLOB",
    "DB_TYPE_DATE", "DB_TYPE_INTERVAL_DS", "DB_TYPE_INTERVAL_YM", "DB_TYPE_JSON", "DB_TYPE_LONG",
    "DB_TYPE_LONG_RAW", "DB_TYPE_NCHAR", "DB_TYPE_NCLOB", "DB_TYPE_NUMBER", "DB_TYPE_NVARCHAR",
    "DB_TYPE_OBJECT", "DB_TYPE_RAW", "DB_TYPE_ROWID", "DB_TYPE_TIMESTAMP", "DB_TYPE_TIMESTAMP_LTZ",
    "DB_TYPE_TIMESTAMP_TZ", "DB_TYPE_UROWID", "DB_TYPE_VARCHAR", "DB_TYPE_VECTOR",
    "DB_TYPE_XMLTYPE", "NCLOB", "NUMBER", "ROWID", "STRING",
]  # fmt: skip


class TypeObject:
    """One of PEP 249's five kinds of column. It equals the type codes of its kind."""

    def __init__(self, name: str, type: Type) -> None:
        self.name = name
        self.column = Column("", type)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name


class TypeCode(TypeObject):
    """An Oracle type, under the name that python-oracledb has for it."""

    def __init__(self, name: str, type: Type, kind: TypeObject, is_national: bool = False) -> None:
        self.name = f"DB_TYPE_{name}"
        self.column = Column("", type, is_national=is_national)
        self._kind = kind
        _BY_NAME[self.name] = self
        _BY_TYPE.setdefault((type, is_national), self)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self._kind

    def __hash__(self) -> int:
        return hash(self._kind)


_BY_NAME: dict[str, TypeCode] = {}
_BY_TYPE: dict[tuple[int, bool], TypeCode] = {}

STRING = TypeObject("STRING", Type.VARCHAR)
BINARY = TypeObject("BINARY", Type.RAW)
NUMBER = TypeObject("NUMBER", Type.NUMBER)
DATETIME = TypeObject("DATETIME", Type.DATE)
ROWID = TypeObject("ROWID", Type.ROWID)

DB_TYPE_VARCHAR = TypeCode("VARCHAR", Type.VARCHAR, STRING)
DB_TYPE_NVARCHAR = TypeCode("NVARCHAR", Type.VARCHAR, STRING, is_national=True)
DB_TYPE_CHAR = TypeCode("CHAR", Type.CHAR, STRING)
DB_TYPE_NCHAR = TypeCode("NCHAR", Type.CHAR, STRING, is_national=True)
DB_TYPE_LONG = TypeCode("LONG", Type.LONG, STRING)
DB_TYPE_CLOB = CLOB = TypeCode("CLOB", Type.CLOB, STRING)
DB_TYPE_NCLOB = NCLOB = TypeCode("NCLOB", Type.CLOB, STRING, is_national=True)
DB_TYPE_JSON = TypeCode("JSON", Type.JSON, STRING)
DB_TYPE_XMLTYPE = TypeCode("XMLTYPE", Type.CLOB, STRING)
DB_TYPE_RAW = TypeCode("RAW", Type.RAW, BINARY)
DB_TYPE_LONG_RAW = TypeCode("LONG_RAW", Type.LONG_RAW, BINARY)
DB_TYPE_BLOB = BLOB = TypeCode("BLOB", Type.BLOB, BINARY)
DB_TYPE_OBJECT = TypeCode("OBJECT", Type.OBJECT, BINARY)
DB_TYPE_VECTOR = TypeCode("VECTOR", Type.VECTOR, BINARY)
DB_TYPE_NUMBER = TypeCode("NUMBER", Type.NUMBER, NUMBER)
DB_TYPE_BINARY_INTEGER = TypeCode("BINARY_INTEGER", Type.BINARY_INTEGER, NUMBER)
DB_TYPE_BINARY_FLOAT = TypeCode("BINARY_FLOAT", Type.BINARY_FLOAT, NUMBER)
DB_TYPE_BINARY_DOUBLE = TypeCode("BINARY_DOUBLE", Type.BINARY_DOUBLE, NUMBER)
DB_TYPE_BOOLEAN = TypeCode("BOOLEAN", Type.BOOLEAN, NUMBER)
DB_TYPE_DATE = TypeCode("DATE", Type.DATE, DATETIME)
DB_TYPE_TIMESTAMP = TypeCode("TIMESTAMP", Type.TIMESTAMP, DATETIME)
DB_TYPE_TIMESTAMP_TZ = TypeCode("TIMESTAMP_TZ", Type.TIMESTAMP_TZ, DATETIME)
DB_TYPE_TIMESTAMP_LTZ = TypeCode("TIMESTAMP_LTZ", Type.TIMESTAMP_LTZ, DATETIME)
DB_TYPE_INTERVAL_DS = TypeCode("INTERVAL_DS", Type.INTERVAL_DS, DATETIME)
DB_TYPE_INTERVAL_YM = TypeCode("INTERVAL_YM", Type.INTERVAL_YM, DATETIME)
DB_TYPE_ROWID = TypeCode("ROWID", Type.ROWID, ROWID)
DB_TYPE_UROWID = TypeCode("UROWID", Type.UROWID, ROWID)

_SIZED = (Type.VARCHAR, Type.CHAR, Type.RAW)
_SCALED = (Type.NUMBER, Type.TIMESTAMP, Type.TIMESTAMP_TZ, Type.TIMESTAMP_LTZ)
_SCALED += (Type.INTERVAL_DS, Type.INTERVAL_YM)  # type: ignore[assignment]


class ColumnDescription(NamedTuple):
    """One entry of `Cursor.description`. What does not apply to the type is None."""

    name: str
    type_code: TypeCode
    display_size: int | None  # characters, as declared
    internal_size: int | None  # bytes
    precision: int | None
    scale: int | None
    null_ok: bool

    @property
    def type(self) -> TypeCode:
        return self.type_code


def describe(column: Column) -> ColumnDescription:
    code = _BY_TYPE.get((column.type, column.is_national)) or _BY_TYPE.get((column.type, False))
    size = column.max_size if column.type in _SIZED else None
    has_scale = column.type in _SCALED and bool(column.precision or column.scale)
    if column.type == Type.NUMBER:  # with a sign and a point; 127 characters hold any NUMBER
        size = column.precision + 1 + (column.scale > 0) if column.scale >= 0 else 127
    return ColumnDescription(
        column.name,
        DB_TYPE_XMLTYPE if column.is_xml else code or DB_TYPE_OBJECT,
        size if column.type != Type.NUMBER or column.precision else 127,
        column.buffer_size or None,
        column.precision if has_scale else None,
        column.scale if has_scale else None,
        column.is_nullable,
    )


def declared_column(declaration: Any) -> Column | None:
    """What an argument of setinputsizes says of a parameter's type. A size says nothing."""
    if declaration is None or isinstance(declaration, int):
        return None
    if isinstance(declaration, TypeObject):
        return declaration.column
    if isinstance(declaration, type):
        name = _PYTHON_TYPES.get(declaration.__name__)
        return name and _BY_NAME[f"DB_TYPE_{name}"].column  # type: ignore[return-value]
    name = getattr(declaration, "name", None)  # python-oracledb's own constants
    if name in _BY_NAME:
        return _BY_NAME[name].column
    if name in __all__:
        return globals()[name].column  # type: ignore[no-any-return]
    raise TypeError(
        f"setinputsizes takes None, a size, a Python type or a DB_TYPE_ code, not {declaration!r}"
    )


_PYTHON_TYPES = {
    "int": "NUMBER",
    "Decimal": "NUMBER",
    "str": "VARCHAR",
    "bytes": "RAW",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "timedelta": "INTERVAL_DS",
}
