"""Files whose columns have extension types."""

from pathlib import Path

import geopandas
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely


@pytest.mark.parametrize("format", ["parquet", "arrows"])
def test_native_geometry_is_created_and_appended(arrowttc, spatial_server, sql, table, format):
    line = shapely.LineString([(1, 2), (3, 4)])
    frame = geopandas.GeoDataFrame(geometry=[line], crs=27700)
    if format == "parquet":
        frame.to_parquet("in.parquet", geometry_encoding="geoarrow")
    else:
        data = pa.table(frame.to_arrow(geometry_encoding="geoarrow"))
        with pa.ipc.new_stream("in.arrows", data.schema) as writer:
            writer.write(data)
    for mode in ("create", "append"):
        arrowttc("load", f"in.{format}", table, "--mode", mode, "-o", "sdo.index=false")
    stored = [(g.SDO_SRID, g.SDO_ORDINATES.aslist()) for (g,) in sql(f"SELECT * FROM {table}")]
    assert stored == [(27700, [1, 2, 3, 4])] * 2


def test_wkt_keeps_its_crs(arrowttc, spatial_server, sql, table):
    tag = {"ARROW:extension:name": "geoarrow.wkt", "ARROW:extension:metadata": '{"crs":27700}'}
    schema = pa.schema([pa.field("g", pa.utf8(), metadata=tag)])
    pq.write_table(pa.table([["POINT (1 2)"]], schema=schema), "in.parquet")
    for mode in ("create", "append"):
        arrowttc("load", "in.parquet", table, "--mode", mode, "-o", "sdo.index=false")
    assert [(g.SDO_SRID, g.SDO_POINT.Y) for (g,) in sql(f"SELECT * FROM {table}")] == [
        (27700, 2)
    ] * 2


def test_a_period_is_refused_by_a_process_that_has_not_registered_it(process, table):
    pandas.DataFrame({"month": [pandas.Period("2024-01")]}).to_parquet("in.parquet")
    load = process("load", "in.parquet", table)
    assert load.wait() == 1
    assert b'column "month" holds the extension type pandas.period' in load.stderr.read()


@pytest.mark.parametrize(
    ("second", "code", "words"),
    [
        ({"ARROW:extension:metadata": "mills"}, 4, "different extension types"),
        ({"comment": "revised"}, 1, "test.money"),
    ],
)
def test_a_folder_does_not_lose_an_extension(arrowttc, table, second, code, words):
    first = {"ARROW:extension:name": "test.money", "ARROW:extension:metadata": "cents"}
    Path("in").mkdir()
    for number, metadata in enumerate([first, first | second]):
        schema = pa.schema([pa.field("v", pa.int64(), metadata=metadata)])
        pq.write_table(pa.table([[1250]], schema=schema), f"in/{number}.parquet")
    assert words in arrowttc("load", "in", table, code=code).stderr
