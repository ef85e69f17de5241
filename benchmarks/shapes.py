"""The tables that the benchmarks move. Each is one seeded block of rows, repeated."""

import datetime
import functools
import json
import math
import random
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa

SRID = 4326
GEOMETRY = "MDSYS.SDO_GEOMETRY"


@dataclass(frozen=True)
class Column:
    name: str
    oracle_type: str
    arrow_type: pa.DataType

    @property
    def is_bare_number(self) -> bool:
        return self.oracle_type == "NUMBER"

    @property
    def field(self) -> pa.Field:
        metadata = None
        if self.oracle_type == GEOMETRY:
            metadata = {
                "ARROW:extension:name": "geoarrow.wkb",
                "ARROW:extension:metadata": json.dumps({"crs_type": "srid", "crs": str(SRID)}),
            }
        return pa.field(self.name, self.arrow_type, metadata=metadata)


@dataclass(frozen=True)
class Shape:
    name: str
    columns: list[Column]
    generate: Callable[[random.Random], Iterator[tuple]]
    block_rows: int
    # Whether the server leaves out a value that equals the one in the row before.
    elides_repeats: bool = False

    @functools.cached_property
    def rows(self) -> list[tuple]:
        endless = self.generate(random.Random(self.name))
        return [next(endless) for _ in range(self.block_rows)]

    @functools.cached_property
    def block(self) -> pa.Table:
        """The block as the driver should return it."""
        schema = pa.schema(column.field for column in self.columns)
        return pa.table(list(zip(*self.rows, strict=True)), schema=schema)

    def has(self, oracle_type: str) -> bool:
        return any(column.oracle_type == oracle_type for column in self.columns)

    def source_table(self, rows: int) -> str:
        return f"BENCH_{self.name.upper()}_{rows}"

    def create_sql(self, table: str) -> str:
        columns = ", ".join(f"{column.name} {column.oracle_type}" for column in self.columns)
        return f"CREATE TABLE {table} ({columns})"

    def insert_sql(self, table: str, by_name: bool = False) -> str:
        numbered = enumerate(self.columns, 1)
        binds = ", ".join(f":{column.name if by_name else number}" for number, column in numbered)
        return f"INSERT INTO {table} VALUES ({binds})"


def repeat(block: pa.Table, rows: int) -> pa.Table:
    """The first `rows` rows of the endlessly repeated block, without copying."""
    return pa.concat_tables([block] * math.ceil(rows / len(block))).slice(0, rows)


def number(name: str, precision: int, scale: int = 0) -> Column:
    fits_int64 = scale == 0 and precision <= 18
    arrow_type = pa.int64() if fits_int64 else pa.decimal128(precision, scale)
    return Column(name, f"NUMBER({precision},{scale})", arrow_type)


def text(name: str, oracle_type: str) -> Column:
    return Column(name, oracle_type, pa.string())


def date(name: str) -> Column:
    return Column(name, "DATE", pa.timestamp("s"))


def double(name: str) -> Column:
    return Column(name, "BINARY_DOUBLE", pa.float64())


ID = number("ID", 18)

ENGLISH = """carefully quickly furiously slyly blithely final regular express ironic pending bold
    special deposits requests accounts packages theodolites instructions sleep wake haggle nag
    above among across the"""
MULTILINGUAL = """Größe café mañana żółć naïve Ærø данные запрос таблица δεδομένα πίνακας 数据库
    查询 東京 データ 검색 بيانات שלום order invoice 2024 🚚"""


def prose(rng: random.Random, words: str, shortest: int, longest: int) -> str:
    length = rng.randint(shortest, longest)
    return " ".join(rng.choices(words.split(), k=length // 2))[:length].rstrip()


def scaled(units: int, scale: int) -> Decimal:
    return Decimal(f"{units}E-{scale}")


LINEITEM = [
    *(number(name, 10) for name in ("L_ORDERKEY", "L_PARTKEY", "L_SUPPKEY", "L_LINENUMBER")),
    *(number(name, 15, 2) for name in ("L_QUANTITY", "L_EXTENDEDPRICE", "L_DISCOUNT", "L_TAX")),
    text("L_RETURNFLAG", "VARCHAR2(1)"),
    text("L_LINESTATUS", "VARCHAR2(1)"),
    *(date(name) for name in ("L_SHIPDATE", "L_COMMITDATE", "L_RECEIPTDATE")),
    text("L_SHIPINSTRUCT", "VARCHAR2(25)"),
    text("L_SHIPMODE", "VARCHAR2(10)"),
    text("L_COMMENT", "VARCHAR2(44)"),
]


def lineitems(rng: random.Random) -> Iterator[tuple]:
    day = datetime.timedelta(days=1)
    today = datetime.datetime(1995, 6, 17)
    order = 3_000_000
    while True:
        order += rng.randint(1, 7)
        ordered = datetime.datetime(1992, 1, 1) + rng.randrange(2406) * day
        for line in range(1, rng.randint(1, 7) + 1):
            quantity = rng.randint(1, 50)
            shipped = ordered + rng.randint(1, 121) * day
            received = shipped + rng.randint(1, 30) * day
            yield (
                order,
                rng.randint(1, 200_000),
                rng.randint(1, 10_000),
                line,
                Decimal(quantity),
                scaled(quantity * rng.randint(90_000, 210_000), 2),
                scaled(rng.randint(0, 10), 2),
                scaled(rng.randint(0, 8), 2),
                rng.choice("RA") if received <= today else "N",
                "O" if shipped > today else "F",
                shipped,
                ordered + rng.randint(30, 90) * day,
                received,
                rng.choice(("DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN")),
                rng.choice(("REG AIR", "AIR", "RAIL", "SHIP", "TRUCK", "MAIL", "FOB")),
                prose(rng, ENGLISH, 10, 43),
            )


def numbered(values: Callable[[random.Random], tuple]) -> Callable:
    """Makes a row generator that puts an id before each `values(rng)`."""

    def generate(rng: random.Random) -> Iterator[tuple]:
        for row_id in range(1_000_000, 2_000_000):
            yield (row_id, *values(rng))

    return generate


def reading(rng: random.Random) -> tuple:
    offset = datetime.timedelta(microseconds=rng.randrange(365 * 86_400 * 10**6))
    return (datetime.datetime(2024, 1, 1) + offset, *(rng.gauss(20, 50) for _ in range(6)))


SPARSE_KINDS = [
    (lambda name: number(name, 10), lambda rng: rng.randrange(10**6)),
    (lambda name: text(name, "VARCHAR2(30)"), lambda rng: prose(rng, ENGLISH, 4, 20)),
    (lambda name: number(name, 12, 2), lambda rng: scaled(rng.randrange(10**7), 2)),
    (date, lambda rng: datetime.datetime(2020, 1, 1) + datetime.timedelta(rng.randrange(2000))),
    (double, lambda rng: rng.uniform(0, 1000)),
]
SPARSE = [SPARSE_KINDS[index % len(SPARSE_KINDS)] for index in range(99)]


def sparse_values(rng: random.Random) -> tuple:
    return tuple(value(rng) if rng.random() < 0.3 else None for _, value in SPARSE)


def wide_numbers(rng: random.Random) -> tuple:
    return (
        -rng.randrange(10**18),
        scaled(-rng.randrange(10**12), 4),
        scaled(rng.choice((-1, 1)) * rng.randrange(10**37, 10**38), 0),
        scaled(rng.choice((-1, 1)) * rng.randrange(10**37, 10**38), 10),
    )


def document(rng: random.Random) -> tuple:
    order = {
        "customer": {"name": prose(rng, MULTILINGUAL, 8, 24), "vip": rng.random() < 0.1},
        "status": rng.choice(("open", "shipped", "returned")),
        "note": prose(rng, ENGLISH, 20, 80) if rng.random() < 0.5 else None,
        "items": [
            {
                "sku": f"SKU-{rng.randrange(10**6)}",
                "quantity": rng.randint(1, 20),
                "price": rng.randrange(100, 50_000) / 100,
            }
            for _ in range(rng.randint(1, 6))
        ],
    }
    return (json.dumps(order, ensure_ascii=False, separators=(",", ":")),)


def embedding(rng: random.Random) -> tuple:
    as_float32 = struct.pack("768f", *(rng.gauss(0, 0.04) for _ in range(768)))
    return (list(struct.unpack("768f", as_float32)),)


def point(rng: random.Random) -> tuple:
    x, y = round(rng.uniform(-179, 179), 7), round(rng.uniform(-80, 80), 7)
    return (struct.pack("<BI2d", 1, 1, x, y),)


def polygon(rng: random.Random) -> tuple:
    """One counterclockwise ring of 100 vertices, the last of which repeats the first."""
    x, y = rng.uniform(-179, 179), rng.uniform(-80, 80)
    ring = []
    for step in range(99):
        angle, radius = math.tau * step / 99, rng.uniform(0.005, 0.01)
        ring += [round(x + radius * math.cos(angle), 7), round(y + radius * math.sin(angle), 7)]
    return (struct.pack("<BIII200d", 1, 3, 1, 100, *ring, *ring[:2]),)


def ledger_entry(rng: random.Random) -> tuple:
    booked = datetime.datetime(1995, 1, 1) + datetime.timedelta(seconds=rng.randrange(10**9))
    return (
        booked,
        None
        if rng.random() < 0.4
        else booked + datetime.timedelta(microseconds=rng.randrange(10**12)),
        scaled(round(rng.gauss(0, 10 ** rng.randint(2, 12))), 3),
        f"{rng.getrandbits(128):032x}",
        None if rng.random() < 0.2 else prose(rng, f"{ENGLISH} Zürich", 3, 300),
    )


def bare(name: str, scale: int = 0) -> Column:
    """A NUMBER with no precision. The block holds it as a number, though Arrow reads give text."""
    return Column(name, "NUMBER", pa.decimal128(18, scale) if scale else pa.int64())


def order(rng: random.Random) -> tuple:
    return (
        rng.randrange(10**6),
        rng.randrange(1, 9),
        rng.randrange(1, 500),
        scaled(rng.randrange(100, 10**5), 2),
        scaled(rng.randrange(10**8), 2),
        None if rng.random() < 0.5 else scaled(rng.randrange(10**6), 6),
        rng.randrange(10**12),
    )


def ticket(rng: random.Random) -> tuple:
    opened = datetime.datetime(2019, 1, 1) + datetime.timedelta(seconds=rng.randrange(2 * 10**8))
    is_closed = rng.random() < 0.7
    return (
        f"{rng.choice(ENGLISH.split())}.{rng.randrange(10**5)}@example.com",
        rng.choice(("low", "normal", "high", "urgent")),
        opened,
        opened + datetime.timedelta(seconds=rng.randrange(10**6)) if is_closed else None,
        rng.randrange(2000),
        scaled(rng.randrange(10**6), 2) if is_closed else None,
        rng.random(),
        prose(rng, f"{ENGLISH} São", 10, 90),
    )


SHAPES = {
    shape.name: shape
    for shape in (
        Shape("lineitem", LINEITEM, lineitems, 10_000),
        Shape("repeats", LINEITEM, lineitems, 10_000, elides_repeats=True),
        Shape(
            "doubles",
            [
                ID,
                Column("TAKEN_AT", "TIMESTAMP(6)", pa.timestamp("us")),
                *(double(f"V{index}") for index in range(6)),
            ],
            numbered(reading),
            10_000,
        ),
        Shape(
            "bare",
            [
                *(bare(name) for name in ("ID", "CUSTOMER_ID", "STATUS", "QUANTITY")),
                *(bare("PRICE", 2), bare("AMOUNT", 2), bare("RATE", 6), bare("REFERENCE")),
            ],
            numbered(order),
            50_000,
        ),
        # The driver has never been profiled on these four, which keeps its tuning honest.
        Shape(
            "tickets",
            [
                ID,
                *(text("EMAIL", "VARCHAR2(80)"), text("PRIORITY", "VARCHAR2(8)")),
                *(date("OPENED"), date("CLOSED"), number("AGENT", 6), number("COST", 10, 2)),
                *(double("SCORE"), text("SUBJECT", "VARCHAR2(200)")),
            ],
            numbered(ticket),
            50_000,
        ),
        Shape(
            "ledger",
            [
                ID,
                date("BOOKED"),
                Column("SETTLED", "TIMESTAMP(6)", pa.timestamp("us")),
                number("AMOUNT", 24, 3),
                text("REFERENCE", "VARCHAR2(32)"),
                text("MEMO", "VARCHAR2(400)"),
            ],
            numbered(ledger_entry),
            10_000,
        ),
        Shape("narrow", [ID], numbered(lambda rng: ()), 50_000),
        Shape(
            "wide",
            [ID, *(number(f"F{index}", 5) for index in range(500))],
            numbered(lambda rng: tuple(rng.randint(-999, 9999) for _ in range(500))),
            500,
        ),
        Shape(
            "sparse",
            [ID, *(column(f"C{index}") for index, (column, _) in enumerate(SPARSE))],
            numbered(sparse_values),
            4_000,
        ),
        Shape(
            "text",
            [ID, *(text(f"T{index}", "VARCHAR2(1000)") for index in range(5))],
            numbered(lambda rng: tuple(prose(rng, MULTILINGUAL, 60, 200) for _ in range(5))),
            2_000,
        ),
        Shape(
            "numbers",
            [
                ID,
                number("NEGATIVE", 18),
                number("DEBIT", 15, 4),
                number("HUGE", 38),
                number("PRECISE", 38, 10),
            ],
            numbered(wide_numbers),
            10_000,
        ),
        Shape(
            "national",
            [ID, *(text(f"N{index}", "NVARCHAR2(200)") for index in range(3))],
            numbered(lambda rng: tuple(prose(rng, MULTILINGUAL, 20, 100) for _ in range(3))),
            4_000,
        ),
        Shape(
            "clob",
            [ID, text("BODY", "CLOB")],
            numbered(lambda rng: (prose(rng, f"{ENGLISH} café Größe", 500, 8_000),)),
            500,
        ),
        Shape("json", [ID, text("DOC", "JSON")], numbered(document), 3_000),
        Shape(
            "vector",
            [ID, Column("EMBEDDING", "VECTOR(768,FLOAT32)", pa.list_(pa.float32()))],
            numbered(embedding),
            400,
        ),
        Shape("points", [ID, Column("GEOM", GEOMETRY, pa.binary())], numbered(point), 10_000),
        Shape("polygons", [ID, Column("GEOM", GEOMETRY, pa.binary())], numbered(polygon), 500),
    )
}
