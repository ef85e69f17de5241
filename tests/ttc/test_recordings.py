"""Real servers' replies, played to the driver whole and one byte at a time.

Not applicable, and so left out:
- the direct path calls of rustoracledb_23_python_direct_path, which the driver never makes;
- the type look-up and REF CURSOR of rustoracledb_23_python_object, as ADBC has no output binds;
- the fragments in UNUSED.
"""

import json

import pyarrow as pa
import pytest

from adbc_arrowttc.codec.framing import Framing
from adbc_arrowttc.codec.inbox import Inbox
from adbc_arrowttc.codec.rows import RowScanner
from adbc_arrowttc.errors import DriverError
from adbc_arrowttc.net.negotiated import Negotiated
from adbc_arrowttc.session.changes import Changes
from adbc_arrowttc.session.rows import BindRows
from adbc_arrowttc.ttc import requests
from adbc_arrowttc.ttc.columns import Column, Type, read_column
from adbc_arrowttc.ttc.cursors import Cursor
from adbc_arrowttc.ttc.replies import LobReply, Reply
from adbc_arrowttc.ttc.slots import Bind, Slot
from adbc_arrowttc.ttc.sql import Kind, parse
from adbc_arrowttc.types.parameters import bind_parameter
from tests.ttc import script
from tests.ttc.script import RESET, WHOLE, batches, scripted_line

DATA, MARKER, HEADER = 6, 12, 10
UNUSED = {
    "the login's, and tested with it": "protocol_reply_21c protocol_negotiation_reply_18c "
    "data_types_reply_18c accept_18c accept_21c",
    "BFILE is refused": "bfile_open_request bfile_open_reply",
    "a form sent only to another client": "blob_locator_bare",
}
USED = """select_one_21c row_header_repeats_everything end_of_fetch_with_warning_flag column_plain
    column_domain column_annotations error_23ai_at_version_8 select_23ai_at_version_7
    implicit_result blob_locator_with_size current_schema_piggyback executemany_request
    executemany_again_request json_bind_request object_column ref_value commit_with_ltxid
    session_ended"""


@pytest.fixture(params=[WHOLE, 1], ids=["whole", "bytewise"])
def step(request):
    return lambda: request.param


@pytest.fixture(scope="module")
def conversations(shared):
    files = sorted((shared / "recordings/conversations").glob("*.json"))
    return {file.stem: json.loads(file.read_text()) for file in files}


@pytest.fixture(scope="module")
def fragments(shared):
    entries = json.loads((shared / "recordings/fragments.json").read_text())
    return {entry["name"]: bytes.fromhex(entry["hex"]) for entry in entries}


def replies(conversation, first, last):
    found = []
    for packet in conversation["packets"][first : last + 1]:
        data = bytes.fromhex(packet["hex"])
        if packet["from"] == "client":
            found += [[]] if data[4] == DATA else []
        elif data[4] == DATA:
            found[-1].append(data[HEADER:])
        elif data[4] == MARKER and data[-1] == 2:
            found[-1].append(RESET)
    return found


def line_for(conversation, step, *packets):
    version = conversation["ttc_field_version"]
    played = replies(conversation, *packets) if packets else []
    return scripted_line(*played, step=step, field_version=version, end_of_response=version == 24)


def spelled(cell):
    """As the recordings write values."""
    if isinstance(cell, bytes):
        return cell.hex()
    return cell.isoformat() if hasattr(cell, "isoformat") else None if cell is None else str(cell)


def rows_of(found):
    return [[spelled(cell) for cell in row.values()] for b in found for row in b.to_pylist()]


def change(line, text, binds=(), count=1):
    with Changes(line) as changes:
        changes.run(parse(text), binds, count)
    return changes.row_count


def answer(line, text):
    if parse(text).kind is not Kind.QUERY:
        return {"rowcount": change(line, text)}
    found = list(batches(line, text))
    return {"columns": found[0].schema.names, "rows": rows_of(found)}


def test_known_answers(conversations, step):
    checked = 0
    for name, conversation in conversations.items():
        line = line_for(conversation, step)  # one for all, so that cached cursors are reused
        for expected in conversation["expect"]:
            if expected.keys() & {"lob_data", "out_binds", "rows_delivered"}:
                continue  # see below
            line.channel.replies += replies(conversation, *expected["packets"])
            try:
                found = answer(line, expected["statement"])
            except DriverError as error:
                assert error.message.startswith(f"ORA-{error.ora:05}: "), name
                found = {"error": error.ora}
            assert found == {key: expected.get(key) for key in found}, name
            assert not line.channel.replies and not line.channel.broken
            checked += 1
    assert checked == 23


def test_error_in_the_middle_of_a_result(conversations, step):
    conversation = conversations["dbbat_23_python_midfetch_error"]
    expected = conversation["expect"][1]
    line, found = line_for(conversation, step, *expected["packets"]), []
    with pytest.raises(DriverError, match="ORA-01722"):
        found.extend(batches(line, expected["statement"], batch_size=100))
    rows = rows_of(found)
    assert len({id for id, _ in rows}) == len(rows) == expected["rows_delivered"]
    assert all(id == n and 1 <= int(id) <= 20_000 for id, n in rows)
    assert not line.channel.broken


def test_column_repeated_from_the_reply_before(conversations, step):
    line = line_for(conversations["dbbat_19c_python_queries"], step, 13, 16)
    rows = rows_of(batches(line))
    assert rows[2][:2] == [rows[1][0], "VIEW"] and rows[1][0]


def test_row_counts_add_up_over_fetches_and_restart_with_each_execution(
    conversations, step, caplog
):
    """`Reply.parse` takes fewer rows than the last count for a loss."""
    caplog.set_level("DEBUG", "adbc_arrowttc")
    for name, packets, runs in [
        ("dbbat_19c_python_queries", (7, 10), 1),
        ("dbbat_19c_python_queries", (13, 16), 1),
        ("dbbat_23_python_reexecute", (1, 8), 4),
    ]:
        line = line_for(conversations[name], step, *packets)
        for _ in range(runs):
            caplog.clear()
            count = len(rows_of(batches(line)))
            assert count > 0 and f"row count {count}," in caplog.messages[-1]


def test_transaction_flag(conversations, step):
    """No recording has an error while earlier work is pending, so that case stays cautious."""
    line = line_for(conversations["dbbat_23_python_errors"], step, 6, 21)
    change(line, "CREATE TABLE t (id NUMBER)")
    assert not line.in_transaction
    change(line, "INSERT INTO t VALUES (1)")
    assert line.in_transaction
    with line:
        line.call(requests.COMMIT, Reply(line.facts))
    assert not line.in_transaction
    for text in ("SELECT * FROM missing", "INSERT INTO t VALUES (1)"):
        with pytest.raises(DriverError, match="ORA-00"):
            answer(line, text)
        assert not line.in_transaction


def test_output_binds_are_stepped_over(conversations, step):
    line = line_for(conversations["rustoracledb_23_python_object"], step, 5, 8)
    null = pa.nulls(1, pa.binary())
    binds = [Bind(Slot(Type.VARCHAR, 4000, 1), null), Bind(Slot(Type.OBJECT), null)]
    change(line, "BEGIN :a := f(:b); END;", binds)
    with line:
        assert line.call(requests.LOGOFF, Reply(line.facts)).status == 1


@pytest.mark.parametrize("server", ["18c", "21c", "23"])
def test_temporary_lob(conversations, step, server):
    conversation = conversations[f"rustoracledb_{server}_blob"]
    data = bytes.fromhex(conversation["expect"][0]["lob_data"])
    line = line_for(conversation, step, 0, 5)

    def call(request, locator, operation):
        with line:
            return line.call(request, LobReply(line.facts, locator, operation))

    create = requests.create_temporary_lob(Slot(Type.BLOB, form=1), 873)  # as that client did
    locator = call(create, requests.EMPTY_LOCATOR, "create").locator
    locator = call(requests.write_lob(locator, 1, data), locator, "write").locator
    read = call(requests.read_lob(locator, 1, 4000), locator, "read")
    assert (b"".join(read.chunks), read.amount) == (data, len(data))
    sent = [bytes.fromhex(packet["hex"])[HEADER:] for packet in conversation["packets"][::2]]
    assert line.channel.requests == sent


def test_every_fragment_is_accounted_for(fragments):
    assert set(fragments) == {*USED.split(), *" ".join(UNUSED.values()).split()}


def test_query_fragments(fragments, step):
    line = scripted_line(
        fragments["select_one_21c"], step=step, field_version=16, end_of_response=False
    )
    assert answer(line, "SELECT 1 FROM dual") == {"columns": ["1"], "rows": [["1"]]}

    first = script.description([Column("N", Type.NUMBER)]) + script.row(b"\x02\xc1\x0b")
    again = fragments["row_header_repeats_everything"].removesuffix(b"\x1d") + b"\x1d"
    third = script.row(b"\x00") + fragments["end_of_fetch_with_warning_flag"]
    line = scripted_line(first + script.ending(), again, third + b"\x1d", step=step)
    assert rows_of(batches(line)) == [["10"], ["10"], [None]]
    assert line.in_transaction


def test_fragments_that_mix_field_versions(fragments):
    """python-oracledb never negotiates these, but they show the 12.1 description and an error."""
    old = scripted_line(
        fragments["select_23ai_at_version_7"], field_version=7, end_of_response=False
    )
    inbox = Inbox(fragments["select_23ai_at_version_7"][1:])
    inbox.value(), inbox.skip_integers(2), inbox.byte()
    columns = [read_column(inbox, old.facts.field_version) for _ in range(2)]
    assert [(c.name, c.precision, c.scale) for c in columns] == [("N", 5, 2), ("S", 0, 0)]
    line = scripted_line(
        fragments["error_23ai_at_version_8"], field_version=16, end_of_response=False
    )
    with pytest.raises(DriverError, match="ORA-01722: unable"):
        change(line, "UPDATE t SET n = 'x'")


@pytest.mark.parametrize(
    ("fragment", "version", "name"),
    [("column_plain", 17, "A"), ("column_domain", 17, "B"), ("column_annotations", 24, "A")],
)
def test_column_fragments(fragments, fragment, version, name):
    inbox = Inbox(fragments[fragment])
    assert read_column(inbox, version) == Column(name, Type.NUMBER, 0, -127, 22)
    assert inbox.position == inbox.end


def test_value_fragments(fragments):
    thing = Column("O", Type.OBJECT, type_owner="APP", type_name="ADDRESS")
    (image,) = script.read_column(thing, [fragments["object_column"]]).to_pylist()
    assert image == fragments["object_column"][-19:] and b"Main St" in image
    refs = script.read_column(Column("R", Type.REF), [script.value(fragments["ref_value"])])
    assert refs.type.type_name == "REF" and refs.to_pylist() == [fragments["ref_value"]]
    inbox = Inbox(fragments["blob_locator_with_size"])
    RowScanner([Framing.LOCATOR]).step_over(inbox, 0)
    assert inbox.position == inbox.end


def test_fragments_beside_the_result(fragments, step):
    line = scripted_line(
        fragments["current_schema_piggyback"] + script.ending(),
        fragments["commit_with_ltxid"][HEADER:],
        fragments["session_ended"][HEADER:],
        step=step,
    )
    change(line, "ALTER SESSION SET CURRENT_SCHEMA = pyo")
    with line:
        assert not line.call(requests.COMMIT, Reply(line.facts)).in_transaction
    with pytest.raises(DriverError, match="ORA-00603"):
        change(line, "BEGIN NULL; END;")
    assert line.channel.broken.ora == 603


def test_implicit_results_are_closed(fragments, step):
    line = scripted_line(
        fragments["implicit_result"] + script.ending(), step=step, field_version=16
    )
    change(line, "BEGIN report; END;")
    assert len(line.cursors.to_close) == 1


def request_for(cursor, *arrays):
    facts = Negotiated()
    binds = [bind_parameter(pa.field("", a.type), a, Kind.DML, facts) for a in arrays]
    rows, count = BindRows(binds, cursor.sql, facts), len(arrays[0])
    request = requests.execute(cursor, rows.slots, count, False, facts.field_version)
    return request.body + bytes(rows.write(0, count)[0])


def test_requests_that_a_real_server_took(fragments):
    cursor = Cursor(parse("insert into em1_probe values (:1)"))
    assert request_for(cursor, pa.array([1, 2])) == fragments["executemany_request"][13:]

    cursor.id = 3
    ours = request_for(cursor, pa.array([3, 4, 5]), pa.array(["c", "d", "e"]))
    theirs = fragments["executemany_again_request"][4:]
    assert ours == theirs.replace(b"\x01\x04\x00", b"\x01\x20\x00")  # the text bind's size


def test_a_json_bind_keeps_its_place_in_the_row(fragments):
    cursor = Cursor(parse("update TestJson set JsonCol = :1 where IntCol = :2"))
    ours = request_for(cursor, pa.array([{"b": 2}]), pa.array([1]))
    # The image has one more flag, as do the server's own and those of today's python-oracledb.
    assert ours == fragments["json_bind_request"][4:].replace(b"JZ\1\x21\2", b"JZ\1\x21\6")
