"""Tables as users save them give the clean table's values, or a message that names the cell."""

from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest

from underlearn.base.errors import InputError
from underlearn.tables import grids
from underlearn.tables.reading import read_table

CLEAN = "group,score,age\nÉmile,1.5,30\nb,-2.25,41\nÉmile,,52\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.DataFrame({"group": ["Émile", "b", "Émile"], "score": [1.5, -2.25, None], "age": [30, 41, 52]})


@pytest.fixture
def read(tmp_path):
    def read(content, required=("group", "score")):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, required)

    return read


def assert_clean(table):
    assert [name.lower() for name in table.columns] == ["group", "score", "age"]
    assert list(table.labels("group")) == ["Émile", "b", "Émile"]
    np.testing.assert_array_equal(table.numbers("score"), [1.5, -2.25, np.nan])
    np.testing.assert_array_equal(table.numbers("age"), [30, 41, 52])


SAVED_AS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "titles": "Hires, by year, 2020\n\n" + SEMICOLONS,
    "title naming the columns": "The score of each group\n" + CLEAN,
    "title with a quotation": '"Best" hires\n' + CLEAN,
    "spaces around quotes": CLEAN.replace("Émile,", ' "Émile" ,'),
    "invisible marks": CLEAN.replace("Émile,,", "Émile\u200b,\\N,"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "spaces and case": " Group , SCORE,age\nÉmile , 1.5,30\n b,−2.25 ,41\nÉMILE,NA,52\n",
    "aligned": "  group  score age\n  Émile    1.5  30\n      b  -2.25  41 \n  Émile     NA  52\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_saved_forms_give_the_clean_values(read, form):
    assert_clean(read(SAVED_AS[form]))


def test_frames_and_binary_formats_give_the_clean_values(tmp_path):
    FRAME.to_parquet(tmp_path / "t.parquet")
    FRAME.to_stata(tmp_path / "t.dta", write_index=False, version=118)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        pd.DataFrame({"notes": ["none"]}).to_excel(workbook, sheet_name="About")
        FRAME.to_excel(workbook, sheet_name="Data", startrow=2, startcol=1, index=False)
    frames = [FRAME, FRAME.astype(object), FRAME.astype({"group": "category"}), FRAME.set_index("group")]
    for source in [*tmp_path.iterdir(), *frames]:
        assert_clean(read_table(source, ["group", "score"]))


@pytest.mark.parametrize(
    ("cells", "other", "expected"),
    [
        (["1.234,5", "2"], "x", [1234.5, 2]),
        (["1,234.5", "1,000"], "x", [1234.5, 1000]),
        (["1 234,5", "1,250"], "x", [1234.5, 1.25]),
        (["1,234", "2"], "0,5", [1.234, 2]),
        (["1.234", "2"], "0,5", [1234, 2]),
        (["1.234", "2"], "0.5", [1.234, 2]),
        (["$1,200.50", "-$3"], "x", [1200.5, -3]),
        (["1,5E+03", "+2"], "x", [1500, 2]),
        (["12,5 %", "100%"], "x", [0.125, 1]),
        (["TRUE", "false"], "x", [1, 0]),
        (["WAHR", "n", "1"], "x", [1, 0, 1]),
        (["t", "f"], "x", [1, 0]),
        (["", "n/a"], "x", [np.nan, np.nan]),
    ],
)
def test_spellings_of_numbers(read, cells, other, expected):
    table = read("group;score\n" + "".join(f"{other};{cell}\n" for cell in cells))
    np.testing.assert_array_equal(table.numbers("score"), expected)


@pytest.mark.parametrize(
    ("cell", "first", "cause"),
    [
        ("high", "1", "not a number"),
        ("inf", "1.5", "not a finite number"),
        ("1e999", "1", "not a finite number"),
        ("1,234", "1", "ambiguous"),
        ("1.234", "1", "ambiguous"),
        ("2,5", "1.5", "decimal mark"),
        ("€2", "$1", "another currency"),
    ],
)
def test_a_doubtful_number_names_its_row_and_column(read, cell, first, cause):
    table = read(f"Title\ngroup;score\na;{first}\n\na;{first}\nb;{cell}\n")
    with pytest.raises(InputError, match=rf"table\.csv: row 6, column 'score': '{cell}' .*{cause}"):
        table.numbers("score")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("group,score\n", "no rows"),
        ("group,scor\na,1\n", "no column 'score'. Did you mean 'scor'"),
        ("group,score,Score\na,1,2\n", "two columns"),
        ("group,score\na,1\nb,2,5\nc,3\n", "row 3: the header has 2 columns but this row has 3"),
        ("group,score\na,1\nb,2\nTotal\n", "row 4: the header has 2 columns but this row has 1"),
        ("id,group,score\n1,a,1\n2,b,2\n,Total:,3\n", "row 4: 'Total:' looks like"),
        ('group,score\na,1\n"b,2\nc,3\n', "row 3: cannot be split"),
        (b"PK\x03\x04 cut short", "cannot read the table"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(read, content, message):
    with pytest.raises(InputError, match=rf"table\.csv: .*{message}"):
        read(content)


def test_rows_keep_their_numbers_across_batches(read, monkeypatch):
    monkeypatch.setattr(grids, "_CELLS_PER_BATCH", 6)
    table = read("group,score\n" + "".join(f"a,{row}\n\n" for row in range(150)))
    np.testing.assert_array_equal(table.numbers("score"), np.arange(150))
    assert table.place(149, " SCORE") == "row 300, column 'score'"


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr(grids, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        read(CLEAN)


def test_labels_keep_their_text_and_mark_missing_ones(read):
    labels = read("group,score\n01,1\n,2\n1,3\n").labels("group")
    assert list(labels.categories) == ["01", "1"]
    assert list(labels.codes) == [0, -1, 1]


def test_spellings_of_one_label_are_merged_whatever_their_order(read):
    for cells in (["White", "white", "white.", "2", "2.0"], ["2.0", "2", "white.", "white", "White"]):
        labels = read("group,score\n" + "".join(f"{cell},1\n" for cell in cells)).labels("group")
        assert labels.value_counts().to_dict() == {"white": 3, "2": 2}


def test_a_last_label_that_other_rows_have_is_no_total(read):
    assert len(read("group,score\naverage,1\ngood,2\naverage,3\n")) == 3


def test_a_repeated_header_that_is_not_needed_does_no_harm(read):
    assert read("group,note,score,note\na,x,1,y\n").columns == ["group", "note", "score", "note (column 4)"]


def test_a_column_without_a_header_is_kept(read):
    assert read(",group,score\n0,a,1\n").columns == ["(column 1)", "group", "score"]


def test_a_workbook_number_is_never_read_as_thousands(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["score", "typed"])
    workbook.active.append([1.234, "0,5"])
    workbook.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", ["score"]).numbers("score") == [1.234]
    workbook.copy_worksheet(workbook.active)
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="all hold these columns"):
        read_table(tmp_path / "t.xlsx", ["score"])


def test_a_parquet_file_is_read_only_as_far_as_needed(tmp_path):
    FRAME.set_index("group").to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet", ["Group", "age"], needs_others=False).columns == [
        "group",
        "age",
    ]
    with pytest.raises(InputError, match="Did you mean 'score'"):
        read_table(tmp_path / "t.parquet", ["group", "scor"], needs_others=False)


def test_a_parquet_files_index_of_consecutive_numbers_is_a_column(tmp_path):
    FRAME.set_axis(pd.RangeIndex(7, 10, name="id")).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet", ["id", "age"], needs_others=False).texts("id") == [
        "7",
        "8",
        "9",
    ]


def test_a_merged_cell_holds_for_every_row_beside_it(tmp_path):
    frame = FRAME.sort_values("group")
    frame.set_index(["group", "age"]).to_excel(tmp_path / "t.xlsx", startrow=2)
    assert openpyxl.load_workbook(tmp_path / "t.xlsx").active.merged_cells.ranges
    assert list(read_table(tmp_path / "t.xlsx", ["group"]).labels("group")) == list(frame["group"])


@pytest.mark.parametrize("cell", ["=1+2", "#DIV/0!"])
def test_a_formula_without_a_result_is_neither_a_gap_nor_a_label(tmp_path, cell):
    workbook = openpyxl.Workbook()
    for row in (["age", "score"], [30, 1], [40, cell]):
        workbook.active.append(row)
    workbook.save(tmp_path / "t.xlsx")
    table = read_table(tmp_path / "t.xlsx", ["score"])
    assert list(table.numbers("age")) == [30, 40]
    for read in (table.numbers, table.labels):
        with pytest.raises(InputError, match="row 3, column 'score': the cell is a formula"):
            read("score")


def test_stata_labels_name_categories_and_leave_amounts_alone(tmp_path):
    columns = {
        "age": ([30, 41, 90], {90: "90 or more"}, [30, 41, 90]),
        "rating": ([1, 3, 2], {1: "poor", 2: "poor", 3: "good"}, [1, 3, 2]),
        "repaid": ([1, 2, 1], {1: "Yes", 2: "No"}, [1, 0, 1]),
        "encoded": ([1, 2, 3], {1: "25", 2: "30", 3: "NA"}, [25, 30, np.nan]),
        "hours": ([30, 99, 40], {99: "refused"}, None),
    }
    codes, labels, amounts = ({name: parts[at] for name, parts in columns.items()} for at in range(3))
    pd.DataFrame(codes).to_stata(tmp_path / "t.dta", write_index=False, value_labels=labels)
    table = read_table(tmp_path / "t.dta")
    assert list(table.labels("rating")) == ["poor", "good", "poor"]
    assert table.is_categorical("rating")
    assert not table.is_categorical("age")
    for name in list(columns)[:-1]:
        np.testing.assert_array_equal(table.numbers(name), amounts[name])
    with pytest.raises(InputError, match="row 2, column 'hours': 'refused' is not a number"):
        table.numbers("hours")


def test_a_frames_own_types_are_read_as_they_print():
    days = pd.to_timedelta([1.5, 2, None], "D")
    frame = pd.DataFrame(
        {"s": days.as_unit("s"), "ns": days.as_unit("ns"), "band": pd.cut([1, 7, 20], [0, 5, 9])}
    )
    table = read_table(frame.assign(sparse=pd.arrays.SparseArray([0, 0, 4])))
    for unit in ("s", "ns"):
        np.testing.assert_array_equal(table.numbers(unit), [1.5, 2, np.nan])
    assert list(table.labels("band").categories) == ["(0, 5]", "(5, 9]"]
    assert list(table.numbers("sparse")) == [0, 0, 4]


@pytest.mark.parametrize("cell", ["F", "10 20 300", "1,234 567"])
def test_what_only_resembles_a_number_is_refused(cell):
    with pytest.raises(InputError, match="not a number"):
        read_table(pd.DataFrame({"x": [cell]})).numbers("x")


def test_any_way_of_saving_gives_the_values_or_a_message(read):
    random, read_whole = np.random.default_rng(1), 0
    for _ in range(40):
        scores = (random.normal(size=6) * 10.0 ** random.integers(-2, 7)).round(random.integers(5))
        groups = random.choice(["Émile", "b c", 'say "x"', "d;e", "f,g"], 6)
        separator, mark = [(",", "."), (";", ","), ("\t", ","), ("\t", "."), ("|", ".")][random.integers(5)]
        text = pd.DataFrame({"group": groups, "score": scores}).to_csv(
            sep=separator, decimal=mark, index=False
        )
        content = (random.choice(["", "Hires, 2020\n\n"]) + text).encode(
            random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
        )
        with suppress(InputError):
            table = read(content)
            assert (list(table.labels("group")), list(table.numbers("score"))) == (list(groups), list(scores))
            read_whole += 1
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[random.integers(len(content), size=2)] = random.choice(list(b'\0\xff",;\n'), 2)
        with suppress(InputError):
            table = read(damaged.tobytes())
            assert len(table.labels("group")) == len(table.numbers("score")) == len(table)
    assert read_whole >= 36
