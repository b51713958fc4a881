"""A user's file as text, and users' text as something safe to show."""

import codecs
import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TextIO

from underlearn.base.errors import InputError

_DETECTED_BYTES = 32 * 2**20
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_BETWEEN_WORDS = bytes(range(32)) + b"0123456789.,;"
_ONLY_WORDS = bytes.maketrans(_BETWEEN_WORDS, b" " * len(_BETWEEN_WORDS))
_INVISIBLE = dict.fromkeys(map(ord, "\xad\u200b\u200e\u200f\u202a\u202b\u202c\u2060\ufeff"))
"""Marks that come along when a name is pasted from a web page."""
_UTF8_WORD = re.compile(r"(?a:\w)[^\0-\x7f]|[^\0-\x7f](?a:\w)|[^\0-\x7f]{4}|[\u0800-\uffff]{2}")
"""Evidence of real UTF-8. Text in another encoding can form one or two UTF-8 letters by chance."""


def check_bytes(size: int, max_bytes: int, when: str = "") -> None:
    """Refuse content past the limit on its size."""
    if size > max_bytes:
        limit = f"larger than the limit of {max_bytes // 2**20:,} MB{when}"
        raise InputError(limit, "Use a smaller file.")


@contextmanager
def open_bytes(path: str | Path, max_bytes: int) -> Iterator[IO[bytes]]:
    """A seekable stream over a file or pipe of at most `max_bytes`."""
    try:
        if Path(path).is_dir():
            raise InputError("this is a folder", "Give the path of one file.")
        with open(path, "rb") as file:
            stream: IO[bytes] = file if Path(path).is_file() else io.BytesIO(file.read(max_bytes + 1))
            check_bytes(stream.seek(0, io.SEEK_END), max_bytes)
            stream.seek(0)
            yield stream
    except OSError as error:
        cause = f"cannot be read ({error.strerror or error})"
        raise InputError(cause, "Check the path.") from None


def check_encoding(encoding: str | None) -> None:
    """Refuse a name that is not that of a text encoding."""
    if encoding is not None:
        try:
            "a".encode(encoding)
        except (LookupError, TypeError, ValueError):
            remedy = "Give a name such as utf-8, utf-16, cp1252 or shift_jis."
            raise InputError(f"{encoding!r} is not a text encoding", remedy, "encoding") from None


@contextmanager
def decode(stream: IO[bytes], encoding: str | None = None, like: str | None = None) -> Iterator[TextIO]:
    """A seekable stream as text, with every kind of line ending read as a newline.

    `like` is the code page of a larger file from the same source. A few words would fit many others too.
    """
    name = codecs.lookup(encoding or _detected_encoding(stream, like)).name
    if encoding is None and not name.startswith("utf"):
        _refuse_two_encodings(stream)
    stream.seek(0)
    with io.TextIOWrapper(stream, "utf-8-sig" if name == "utf-8" else name) as text:
        try:
            yield text
        except UnicodeError:
            remedy = "Retype that line's letters, or name the right encoding."
            raise InputError(f"this is not {name} text", remedy, _unreadable_line(stream, name)) from None


def _detected_encoding(stream: IO[bytes], like: str | None) -> str:
    import chardet

    sample = _words(stream.read(_DETECTED_BYTES))
    # With the code pages of DOS and old Macs in the running, "Straße" is taken for Turkish.
    era = chardet.EncodingEra.MODERN_WEB
    kin = None if like is None or like.startswith("utf") else (like, *_UNICODE)
    found = chardet.detect(sample, encoding_era=era, max_bytes=_DETECTED_BYTES, include_encodings=kin)[
        "encoding"
    ]
    if found is None:
        cause = "this is not a format that underlearn reads, or it is text with null characters in it"
        raise InputError(cause, "Save it as UTF-8 text.")
    # Letters beyond ASCII may yet come after the part that was examined.
    return "utf-8" if found == "ascii" else found


def _words(content: bytes) -> bytes:
    """Each word once. Chardet knows prose, and would take a column of one French name for Chinese."""
    if b"\0" in content:
        # The letters of UTF-16 cannot be cut apart byte by byte.
        return content
    return b" ".join(dict.fromkeys(content.translate(_ONLY_WORDS).split()))


def _refuse_two_encodings(stream: IO[bytes]) -> None:
    """Rows pasted together from two files would spell one name in two ways, and so split a group."""
    first_lines: dict[bool, int] = {}
    for number, line in _lines(stream, "utf-8"):
        if not line.isascii() and ("\ufffd" in line or _UTF8_WORD.search(line)):
            first_lines.setdefault("\ufffd" not in line, number)
            if len(first_lines) == 2:
                utf8, other = first_lines[True], first_lines[False]
                cause = f"the file mixes two encodings: line {utf8} is UTF-8, and line {other} is not"
                remedy = "Save each part as UTF-8 before joining them, or retype the letters that look wrong."
                raise InputError(cause, remedy, f"line {number}")


def _unreadable_line(stream: IO[bytes], encoding: str) -> str:
    with suppress(UnicodeError):
        for number, line in _lines(stream, encoding):
            if "\ufffd" in line:
                return f"line {number}"
    return ""


def _lines(stream: IO[bytes], encoding: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, with U+FFFD for what cannot be read. The stream stays open."""
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding, errors="replace")
    try:
        yield from enumerate(text, 1)
    finally:
        if not text.closed:
            text.detach()


def read_text(path: str | Path, max_bytes: int) -> str:
    """The text of a file of at most `max_bytes`."""
    try:
        with open_bytes(path, max_bytes) as stream, decode(stream) as text:
            return text.read()
    except InputError as error:
        raise InputError(error.cause, error.remedy, error.place, path) from None


def printable(text: object) -> str:
    """Text with control characters spelt out, so that it cannot steer a terminal or break an SVG."""
    if (plain := str(text)).isprintable():
        return plain
    return "".join(ascii(letter)[1:-1] if _is_control(letter) else letter for letter in plain)


def _is_control(letter: str) -> bool:
    reorders_text = "\u202a" <= letter <= "\u202e" or "\u2066" <= letter <= "\u2069"
    return reorders_text or letter in "\ufffe\uffff" or unicodedata.category(letter) in ("Cc", "Cs")


def name_key(name: object) -> str:
    """What two spellings of one name share, whatever their case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).translate(_INVISIBLE).casefold().split())


def label_key(label: object) -> str:
    """`name_key` for a cell, without a typist's full stop or the ".0" that many programs add to codes."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", name_key(label).rstrip("."))
