"""LOBs by locator, for the few places where a value cannot travel within its row."""

import codecs

import pyarrow as pa

from adbc_arrowttc.errors import ProtocolError
from adbc_arrowttc.session.line import Line
from adbc_arrowttc.ttc import requests
from adbc_arrowttc.ttc.columns import Type
from adbc_arrowttc.ttc.replies import LobReply
from adbc_arrowttc.ttc.slots import Bind, Slot
from adbc_arrowttc.types import charsets

# A server takes a value within a row only up to about this size.
LARGEST_INLINE = 1 << 30
_PIECE = 4 << 20
# A byte of the locator, and a bit there.
_WIDE_CHARACTERS, _LITTLE_ENDIAN, _TEMPORARY, _ABSTRACT = (6, 0x80), (7, 0x40), (7, 0x01), (4, 0x40)


def _has(locator: bytes, flag: tuple[int, int]) -> bool:
    if len(locator) < 8:
        raise ProtocolError("a LOB's locator is too short")
    return bool(locator[flag[0]] & flag[1])


def _encoding(locator: bytes, is_national: bool = False) -> str:
    if is_national:
        return "utf_16_be"
    if not _has(locator, _WIDE_CHARACTERS):
        return "utf_8"
    return "utf_16_le" if _has(locator, _LITTLE_ENDIAN) else "utf_16_be"


def read_clob(line: Line, locator: bytes) -> str:
    """Reads it whole, and lets the server free it if it was made for us."""
    chunks: list[bytes] = []
    offset = 1
    with line:
        while True:
            reply = LobReply(line.facts, locator, "read")
            line.call(requests.read_lob(locator, offset, _PIECE), reply)
            chunks += reply.chunks
            offset += reply.amount
            if reply.amount < _PIECE - 1:  # a piece stops short of splitting a surrogate pair
                break
        if _has(locator, _TEMPORARY) or _has(locator, _ABSTRACT):
            line.headers.lobs_to_free.append(locator)
    return b"".join(chunks).decode(_encoding(locator))


class TemporaryLobs:
    """Stands in for binds that are too long. Leaving the `with` block frees the LOBs."""

    def __init__(self, line: Line) -> None:
        self._line = line
        self._locators: list[bytes] = []

    def __enter__(self) -> "TemporaryLobs":
        return self

    def __exit__(self, *exception: object) -> None:
        self.free()

    def free(self) -> None:
        locators, self._locators = self._locators, []
        if locators:
            self._line.defer(lambda: self._line.headers.lobs_to_free.extend(locators))

    def replace(self, bind: Bind) -> Bind:
        slot = Slot(Type.CLOB if bind.slot.form else Type.BLOB, form=bind.slot.form)
        array = bind.values.slice(0, len(bind.values))
        values = [value.as_buffer() if value.is_valid else None for value in array]
        locators = [self._create(slot, memoryview(value)) if value else None for value in values]
        return Bind(slot, pa.array(locators, pa.binary()))

    def _create(self, slot: Slot, data: memoryview) -> bytes:
        line, facts = self._line, self._line.facts
        is_national = slot.form == 2
        charset = facts.national_charset if is_national else charsets.AL32UTF8
        decoder = codecs.getincrementaldecoder(
            "utf_16_be" if charset == charsets.AL16UTF16 else "utf_8"
        )("surrogatepass")
        with line:
            reply = LobReply(facts, requests.EMPTY_LOCATOR, "create")
            locator = line.call(requests.create_temporary_lob(slot, charset), reply).locator
            self._locators.append(locator)
            offset = 1
            for start in range(0, len(data), _PIECE):
                piece = bytes(data[start : start + _PIECE])
                units = len(piece)
                if slot.form:
                    text = decoder.decode(piece)
                    units = len(text.encode("utf_16_be", "surrogatepass")) // 2
                    piece = text.encode(_encoding(locator, is_national), "surrogatepass")
                reply = LobReply(facts, locator, "write")
                locator = line.call(requests.write_lob(locator, offset, piece), reply).locator
                self._locators[-1] = locator
                offset += units
        return locator
