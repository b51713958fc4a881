"""A small file with a letter or two beyond ASCII is read as it was written."""

import pytest

from underlearn.base import text
from underlearn.base.errors import InputError
from underlearn.base.text import read_text

WESTERN = [
    "Émile",
    "José",
    "Müller",
    "François",
    "São Paulo",
    "Århus",
    "Muñoz",
    "Straße",
    "Genève",
    "Women’s",
    "5€",
]
DOCUMENTS = {
    "toml": 'runs = 50\n\n[groups."{0}"]\ncandidates = 10\nmean = [1.5, 1.5]\n',
    "json": '{{"arms": ["{0}", "safe"], "discount": 0.9}}',
    "short table": "g,score\n{0},1.5\nb,2\n",
    "long table": "g;score;y\n" + "{0};61,5;40\nParis;70,25;52\n" * 150,
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "file").write_bytes(content)
        return read_text(tmp_path / "file", 2**20)

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("document", DOCUMENTS)
def test_one_western_word_is_read_right(read, document, encoding):
    written = [DOCUMENTS[document].format(word) for word in WESTERN]
    assert [read(content.encode(encoding)) for content in written] == written


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["Так", "Ні", "Київ"]),
        ("cp1250", ["Łódź", "Kraków"]),
        ("cp1253", ["Αθήνα", "Πάτρα"]),
        ("cp932", ["東京", "大阪"]),
        ("gbk", ["男", "女", "北京", "上海"]),
    ],
)
def test_other_scripts_are_read_even_where_a_line_happens_to_be_valid_utf8(read, encoding, names):
    written = "g,score\n" + "".join(f"{name},1.5\n" for name in names)
    assert read(written.encode(encoding)) == written


@pytest.mark.parametrize(("word", "other"), [("Genève", "cp1252"), ("Москва", "cp1251"), ("東京", "cp932")])
@pytest.mark.parametrize("counts", [(1, 1), (200, 1), (1, 200)])
def test_two_encodings_in_one_file_are_refused_where_the_second_starts(read, word, other, counts):
    for first, second in [("utf-8", other), (other, "utf-8")]:
        row = f"{word},1\n"
        with pytest.raises(InputError, match=rf"file: line {counts[0] + 2}: "):
            read(b"g,y\n" + row.encode(first) * counts[0] + row.encode(second) * counts[1])


def test_letters_past_the_examined_part_are_read_as_utf8_or_refused(read, monkeypatch):
    monkeypatch.setattr(text, "_DETECTED_BYTES", 4)
    assert read("a = 1\né".encode()) == "a = 1\né"
    with pytest.raises(InputError, match="line 2: this is not utf-8"):
        read(b"a = 1\n\xe9")
