"""Each source gives the frame's own values and types, or a refusal with the true cause."""

import bz2
import gzip
import io
import lzma
import pickle
import re
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
import xlwt

import underlearn as ul
from underlearn.base.errors import InputError
from underlearn.tables import reading
from underlearn.tables.reading import read_table

CASES = Path(__file__).parent / "cases"
COLUMNS = {
    "group": ["Émile", None, "b"],
    "score": [1.234, -2.25, None],
    "id": [20240001234, None, 20240001236],
}
FRAME = pd.DataFrame(COLUMNS).assign(age=[30, 41, 52])
CSV = FRAME.to_csv(index=False).encode()


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def zipped(members):
    def write(stream):
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return written(write)


def old_workbook(fill):
    workbook = xlwt.Workbook()
    fill(workbook.add_sheet("Data"))
    return written(workbook.save)


def fill_with_frame(sheet):
    for column, (name, cells) in enumerate(FRAME.items()):
        for row, cell in enumerate([name, *cells]):
            if pd.notna(cell):
                sheet.write(row, column, cell)


@pytest.fixture
def read(tmp_path):
    def read(content, required=("group", "score"), **options):
        (tmp_path / "table").write_bytes(content)
        return read_table(tmp_path / "table", required, **options)

    return read


def assert_clean(table):
    assert table.columns == ["group", "score", "id", "age"]
    assert table.texts("group") == ["Émile", "", "b"]
    assert list(table.labels("group").codes) == [0, -1, 1]
    np.testing.assert_array_equal(table.numbers("score"), [1.234, -2.25, np.nan])
    assert table.texts("id") == ["20240001234", "", "20240001236"]
    assert list(table.labels("id").categories) == ["20240001234", "20240001236"]


POLARS = pl.DataFrame(COLUMNS | {"age": [30, 41, 52]})
FRAMES = {
    "pandas": FRAME,
    "objects": FRAME.astype(object),
    "categories": FRAME.astype("category"),
    "nullable": FRAME.convert_dtypes(),
    "polars": POLARS,
    "polars with NaN": POLARS.with_columns(pl.col("id").cast(pl.Float64).fill_null(np.nan)),
    "lazy": POLARS.lazy().filter(pl.col("age") > 0),
    "arrow": pa.table(FRAME),
    "arrow in chunks": pa.concat_tables([pa.table(FRAME)[:1], pa.table(FRAME)[1:]]),
    "arrow batch": pa.record_batch(FRAME),
}
FILES = {
    "csv": lambda: CSV,
    "gzip": lambda: gzip.compress(CSV),
    "bzip2": lambda: bz2.compress(CSV),
    "xz": lambda: lzma.compress(CSV),
    "zstd": lambda: pa.compress(CSV, "zstd", asbytes=True),
    "zip": lambda: zipped({"data/t.csv": CSV, "__MACOSX/data/._t.csv": "x"}),
    "json lines": lambda: FRAME.to_json(orient="records", lines=True).encode(),
    "json lines in gzip": lambda: gzip.compress(POLARS.write_ndjson().encode()),
    "json rows": lambda: FRAME.to_json(orient="records", indent=2, force_ascii=False).encode(),
    "json columns": lambda: FRAME.to_json().encode(),
    "parquet": lambda: written(FRAME.to_parquet),
    "polars parquet": lambda: written(POLARS.write_parquet),
    "feather": lambda: written(FRAME.to_feather),
    "polars feather": lambda: written(POLARS.write_ipc),
    "arrow stream": lambda: written(POLARS.write_ipc_stream),
    "xlsx": lambda: written(lambda stream: FRAME.to_excel(stream, index=False, engine="xlsxwriter")),
    "ods": lambda: written(lambda stream: FRAME.to_excel(stream, index=False, engine="odf")),
    "xls": lambda: old_workbook(fill_with_frame),
    "stata": lambda: written(lambda stream: FRAME.to_stata(stream, write_index=False, version=118)),
    "old stata": lambda: written(lambda stream: FRAME.to_stata(stream, write_index=False, version=114)),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_frames_give_the_clean_values(kind):
    assert_clean(read_table(FRAMES[kind], ["group", "score"]))


@pytest.mark.parametrize("kind", FILES)
def test_files_give_the_clean_values_whatever_their_name(read, kind):
    assert_clean(read(FILES[kind]()))


def test_standard_input_is_read_once(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV))))
    assert_clean(read_table(Path("-"), ["group"]))
    with pytest.raises(InputError, match="standard input: there is nothing to read"):
        read_table("-")


TYPED = pd.DataFrame(
    {
        "code": pd.Categorical([30, 10, None]),
        "flag": pd.Categorical([True, False, None]),
        "word": pd.Categorical(["x", None, "y"]),
        "day": pd.Categorical(pd.to_datetime(["2020-01-31", None, "2020-03-01"])),
        "month": pd.PeriodIndex(["2020-01", None, "2020-03"], freq="M"),
        "band": pd.arrays.IntervalArray.from_breaks([0, 5, 9, 12]),
        "wait": pd.to_timedelta([1.5, 2, None], "D"),
        "count": pd.array([2**60 + 1, None, 3], "Int64"),
    }
)


@pytest.mark.parametrize("save", ["to_parquet", "to_feather", "arrow"])
def test_the_types_that_pandas_records_are_kept(read, save):
    table = read_table(pa.table(TYPED)) if save == "arrow" else read(written(getattr(TYPED, save)), ["code"])
    assert [name for name in table.columns if table.is_categorical(name)] == ["code", "flag", "word", "day"]
    assert table.texts("month") == ["2020-01", "", "2020-03"]
    assert table.texts("count") == [str(2**60 + 1), "", "3"]
    frame = read_table(TYPED)
    assert [table.texts(name) for name in TYPED] == [frame.texts(name) for name in TYPED]


def test_advice_on_coded_categories_is_the_same_from_every_source(tmp_path):
    random = np.random.default_rng(0)
    codes, groups = random.choice([1, 2, 3], 90), random.choice(["a", "b"], 90)
    # The middle code is the best, which no straight line through the codes can show.
    outcomes = 10.0 * (codes == 2) + random.normal(size=90)
    past = pd.DataFrame({"g": groups, "k": pd.Categorical(codes), "y": outcomes})
    past.to_parquet(tmp_path / "past.parquet")
    polars = pl.DataFrame(
        {"g": groups, "k": pl.Series(codes.astype(str), dtype=pl.Categorical), "y": outcomes}
    )
    today = pl.DataFrame({"g": ["a"] * 3, "k": [1, 2, 3]})
    for source in (past, tmp_path / "past.parquet", pa.table(past), polars.lazy()):
        predicted = ul.advise(source, today, "g", "y", ["k"]).candidates["predicted"].sort_index()
        np.testing.assert_allclose(predicted, [0, 10, 0], atol=1)


def test_polars_categories_and_durations_are_kept(read):
    frame = pl.DataFrame(
        {
            "enum": pl.Series(["30", None, "10"], dtype=pl.Enum(["10", "20", "30"])),
            "category": pl.Series(["30", None, "10"], dtype=pl.Categorical),
            "wait": pl.Series([86_400_000, None, 43_200_000], dtype=pl.Duration("ms")),
        }
    )
    files = [read(written(write), ["enum"]) for write in (frame.write_parquet, frame.write_ipc)]
    for table in [read_table(frame), *files]:
        for name in ("enum", "category"):
            assert table.is_categorical(name)
            assert table.texts(name) == ["30", "", "10"]
        np.testing.assert_array_equal(table.numbers("wait"), [1, np.nan, 0.5])


@pytest.mark.parametrize("kind", ["ods", "xls"])
def test_merged_cells_and_row_numbers_are_as_on_the_screen(read, kind):
    def fill(sheet):
        sheet.write(2, 1, "group")
        sheet.write_merge(3, 4, 1, 1, "a")
        for row, cell in enumerate(["score", 1, 2], 2):
            sheet.write(row, 2, cell)

    frame = pd.DataFrame({"group": ["a", "a"], "score": [1, 2], "age": [3, 4]}).set_index(["group", "score"])
    ods = written(lambda stream: frame.to_excel(stream, engine="odf", startrow=2, startcol=1))
    table = read(ods if kind == "ods" else old_workbook(fill))
    assert table.texts("group") == ["a", "a"]
    assert table.place(1, "score") == "row 5, column 'score'"


def test_a_failed_formula_in_an_old_workbook_is_no_gap(read):
    def fill(sheet):
        sheet.write(0, 0, "score")
        sheet.row(1).set_cell_error(0, "#DIV/0!")

    with pytest.raises(InputError, match="row 2, column 'score': the cell is a formula"):
        read(old_workbook(fill), ["score"]).numbers("score")


def test_a_formula_that_was_never_calculated_in_an_ods_file_is_no_gap(read):
    with zipfile.ZipFile(io.BytesIO(FILES["ods"]())) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    cell = rb'<table:table-cell[^>]*"-2.25".*?</table:table-cell>'
    parts["content.xml"] = re.sub(cell, b'<table:table-cell table:formula="of:=1+1"/>', parts["content.xml"])
    with pytest.raises(InputError, match="row 3, column 'score': the cell is a formula"):
        read(zipped(parts)).numbers("score")


def test_a_long_id_in_json_keeps_every_digit_beside_a_gap(read):
    assert read(b'{"id": 1234567890123456789}\n{"id": null}', ["id"]).texts("id") == [
        "1234567890123456789",
        "",
    ]


def test_a_lazy_frame_computes_only_the_required_columns():
    query = POLARS.lazy().with_columns(fails=pl.col("group").cast(pl.Int64))
    assert read_table(query, ["AGE"], needs_others=False).texts("age") == ["30", "41", "52"]


def workbook_of_formulas(results):
    def write(stream):
        with xlsxwriter.Workbook(stream) as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_column(0, 0, ["age", 30, 40])
            sheet.write(0, 1, "score")
            for row, result in enumerate(results, 1):
                sheet.write_formula(row, 1, f"=A{row + 1}-30", None, *result)

    return written(write)


def test_formulas_that_xlsxwriter_never_calculated_are_not_zeros(read):
    table = read(workbook_of_formulas([(), ()]), ["score"])
    assert list(table.numbers("age")) == [30, 40]
    with pytest.raises(InputError, match="row 2, column 'score': the cell is a formula with no result"):
        table.numbers("score")


def test_a_calculated_zero_is_a_zero(read):
    assert list(read(workbook_of_formulas([(0,), (10,)]), ["score"]).numbers("score")) == [0, 10]
    # A spreadsheet drops the request for a calculation once it has made one.
    with zipfile.ZipFile(io.BytesIO(workbook_of_formulas([(0,), (0,)]))) as archive:
        parts = {name: archive.read(name).replace(b' fullCalcOnLoad="1"', b"") for name in archive.namelist()}
    assert list(read(zipped(parts), ["score"]).numbers("score")) == [0, 0]


def tarred(stream):
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))


REFUSED = {
    "an SPSS file.*as Stata": b"$FL2@(#) IBM SPSS STATISTICS\0",
    "a SAS file": bytes(12) + bytes.fromhex("c2ea8160b31411cf"),
    "an R data file": gzip.compress(b"X\n\0\0\0\x03\0\x04"),
    "a PDF": b"%PDF-1.7\n",
    "a web page": b"<html><table><tr><td>group",
    "a database": b"SQLite format 3\0",
    "a Python pickle": pickle.dumps(COLUMNS),
    "tar archive": written(tarred),
    r"\.xlsb": zipped({"[Content_Types].xml": "", "xl/workbook.bin": ""}),
    "Apple Numbers": zipped({"Index/Document.iwa": ""}),
    "holds 2 files": zipped({"a.csv": CSV, "b.csv": CSV}),
    "compressed twice": gzip.compress(gzip.compress(CSV)),
    "may be damaged": gzip.compress(CSV)[:-12],
    "not a format that underlearn reads": bytes(range(256)),
    "line 2: not valid JSON": b'{"group": "a", "score": 1}\n{"group": "b", score: 2}\n',
    "line 1: not valid JSON": b'// exported today\n{"group": "a", "score": 1}\n',
    "row 1: the JSON value is not an object": b'[["group", "score"], ["a", 1]]',
    "neither rows nor columns": FRAME.to_json(orient="split").encode(),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_not_read_is_refused_with_its_true_cause(read, cause):
    with pytest.raises(InputError, match=f"table: .*{cause}"):
        read(REFUSED[cause])


def test_what_is_no_table_is_refused_with_its_true_cause(tmp_path):
    sources = {
        "a folder": tmp_path,
        "a URL": "https://example.invalid/t.csv",
        "a single column": POLARS["age"],
        "type dict": COLUMNS,
        "the query": POLARS.lazy().select("absent"),
    }
    for cause, source in sources.items():
        with pytest.raises(InputError, match=cause):
            read_table(source)


@pytest.mark.parametrize("kind", ["gzip", "zip", "parquet", "feather", "xlsx"])
def test_the_limit_on_size_holds_for_unpacked_data(read, monkeypatch, kind):
    frame = pd.DataFrame({"group": [f"{row}{'a' * 30_000}" for row in range(40)], "score": 1})
    csv = frame.to_csv().encode()
    packed = {"gzip": gzip.compress(csv), "zip": zipped({"t.csv": csv})}
    content = packed.get(kind) or written(getattr(frame, f"to_{kind}".replace("xlsx", "excel")))
    assert len(read(content)) == 40
    monkeypatch.setattr(reading, "MAX_TABLE_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MB when unpacked"):
        read(content)


@pytest.mark.parametrize("name", ["cyrillic.csv", "today-cyrillic.csv"])
def test_windows_cyrillic_is_detected(name):
    assert set(read_table(CASES / name, ["g"]).labels("g")) == {"Москва", "Казань"}


def test_rows_pasted_in_another_encoding_do_not_split_a_group():
    lines = (CASES / "mixed-encoding.csv").read_bytes().splitlines()
    with pytest.raises(InputError, match=f"line {len(lines) - 2}: the file mixes two encodings"):
        read_table(CASES / "mixed-encoding.csv", ["g"])


def test_a_named_encoding_decides(read):
    assert_clean(read(CSV.decode().encode("cp850"), encoding="cp850"))
    assert_clean(read(CSV.decode().encode("utf-8-sig"), encoding="UTF8"))
    with pytest.raises(InputError, match="table: line 2: this is not utf-8 text"):
        read(CSV.decode().encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize("name", ["klingon", "hex", "", 1252])
def test_an_unknown_encoding_is_refused(read, name):
    with pytest.raises(InputError, match="is not a text encoding"):
        read(CSV, encoding=name)
