"""A damaged file, or a small one that stands for a vast table, gets a message and takes nothing down."""

import gzip
import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import pytest

from tests.tables.test_formats import FILES, zipped
from underlearn.base.errors import InputError
from underlearn.tables.reading import read_table


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "table").write_bytes(content)
        return read_table(tmp_path / "table", ["group", "score"])

    return read


def with_part_changed(kind, name, change):
    with zipfile.ZipFile(io.BytesIO(FILES[kind]())) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return zipped(parts | {name: change(parts[name])})


def damaged(content, random):
    """Two bytes are overwritten, in or just after those that are not padding."""
    cells = np.frombuffer(content, np.uint8).copy()
    near = random.choice(np.flatnonzero(~np.isin(cells, [0, 32, 255])), 2) + random.integers(0, 3, 2)
    cells[np.minimum(near, len(cells) - 1)] = random.choice([0, 255, 127, 1], 2)
    return cells.tobytes()


def damaged_copies(kind, damage):
    content, random = FILES[kind](), np.random.default_rng(0)
    if damage == "cut short":
        return [content[:length] for length in random.integers(len(content), size=8)]
    # Damage to an archive itself would only fail its checksum.
    if part := {"xlsx": "xl/worksheets/sheet1.xml", "ods": "content.xml"}.get(kind):
        return [with_part_changed(kind, part, lambda xml: damaged(xml, random)) for _ in range(10)]
    return [damaged(content, random) for _ in range(10)]


@pytest.mark.filterwarnings("ignore::UnicodeWarning")
@pytest.mark.parametrize("damage", ["cut short", "wrong bytes"])
@pytest.mark.parametrize("kind", FILES)
def test_a_damaged_file_gives_a_table_or_a_message(read, kind, damage):
    refused = 0
    for content in damaged_copies(kind, damage):
        try:
            table = read(content)
        except InputError:
            refused += 1
        else:
            with suppress(InputError):
                assert len(table.numbers("score")) == len(table.labels("group"))
    assert refused


def test_a_workbook_at_which_its_reader_panics_is_called_damaged(read):
    with pytest.raises(InputError, match=r"out of range.*may be damaged"):
        read(FILES["xls"]().replace(b"\3\0\0age", b"\0\0\0age"))


def test_a_length_that_no_memory_holds_is_called_damaged(read):
    content = FILES["feather"]()
    # Each LZ4 frame follows the size of what it unpacks to.
    frame = content.index(b"\x04\x22\x4d\x18")
    with pytest.raises(InputError, match=r"not enough memory.*damaged"):
        read(content[: frame - 8] + (2**60).to_bytes(8, "little") + content[frame:])


def ods_ending_in(*rows):
    """Each row is how often it repeats, its count of empty cells, and the count of numbers after them."""
    number = 'office:value-type="float" office:value="1"'
    xml = "".join(
        f'<table:table-row table:number-rows-repeated="{times}">'
        + "".join(
            f'<table:table-cell {value} table:number-columns-repeated="{count}"/>'
            for value, count in (("", empty), (number, filled))
            if count
        )
        + "</table:table-row>"
        for times, empty, filled in rows
    )
    end = b"</table:table>"
    return with_part_changed("ods", "content.xml", lambda content: content.replace(end, xml.encode() + end))


def test_the_empty_rows_that_fill_an_ods_sheet_do_not_count(read):
    assert len(read(ods_ending_in((1_048_000, 16_384, 0)))) == 3


def lines(objects):
    return "\n".join(map(json.dumps, objects)).encode()


VAST = {
    "1,000,005 rows × 61 columns are past": lambda: ods_ending_in((10**6, 16_384, 0), (1, 60, 1)),
    "limit of 1,048,576 rows": lambda: ods_ending_in((2**20, 0, 4)),
    "13,000 rows × 1,990 columns are past": lambda: lines({row % 1990: 1} for row in range(13_000)),
    "limit of 2,000 columns": lambda: lines([{name: {name: 1} for name in range(2001)}]),
    "line 1: the line is longer than": lambda: gzip.compress(b"a" * 10_000_001),
    "has a password": lambda: with_part_changed(
        "ods", "META-INF/manifest.xml", lambda xml: xml + b"<manifest:encryption-data/>"
    ),
}


@pytest.mark.parametrize("cause", VAST)
def test_what_cannot_be_held_is_refused_before_room_is_made(read, cause):
    with pytest.raises(InputError, match=cause):
        read(VAST[cause]())
