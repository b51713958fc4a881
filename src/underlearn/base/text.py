"""A user's file as text, and users' text as something safe to show."""

import io
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO

from underlearn.base.errors import InputError

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_DETECTED_BYTES = 32 * 2**20
_INVISIBLE = dict.fromkeys(map(ord, "\xad\u200b\u200e\u200f\u202a\u202b\u202c\u2060\ufeff"))
"""Marks that come along when a name is pasted from a web page."""
_NOT_TEXT = ("not text in UTF-8, UTF-16 or Windows-1252", "Save it as UTF-8 text.")


@contextmanager
def open_bytes(path: str | Path, max_bytes: int) -> Iterator[IO[bytes]]:
    """A seekable stream over a file or pipe of at most `max_bytes`. Failures to read it name the file."""
    try:
        with open(path, "rb") as file:
            stream: IO[bytes] = file if Path(path).is_file() else io.BytesIO(file.read(max_bytes + 1))
            if stream.seek(0, io.SEEK_END) > max_bytes:
                limit = f"larger than the limit of {max_bytes // 2**20:,} MB"
                raise InputError(limit, "Use a smaller file.", file=path)
            stream.seek(0)
            yield stream
    except OSError as error:
        cause = f"cannot be read ({error.strerror or error})"
        raise InputError(cause, "Check the path.", file=path) from None
    except UnicodeError:
        raise InputError(*_NOT_TEXT, file=path) from None


def decode(stream: IO[bytes], encoding: str | None = None) -> TextIO:
    """A stream from `open_bytes` as text, with every kind of line ending read as a newline."""
    import chardet

    sample = stream.read(_DETECTED_BYTES)
    encoding = (
        encoding
        or chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise UnicodeError
    stream.seek(0)
    return io.TextIOWrapper(stream, "utf-8" if encoding == "ascii" else encoding)


def read_text(path: str | Path, max_bytes: int) -> str:
    """The text of a file of at most `max_bytes`."""
    with open_bytes(path, max_bytes) as stream, decode(stream) as text:
        return text.read()


def printable(text: object) -> str:
    """Text with control characters spelt out, so that it cannot steer a terminal or break an SVG."""
    return "".join(ascii(letter)[1:-1] if _is_control(letter) else letter for letter in str(text))


def _is_control(letter: str) -> bool:
    reorders_text = "\u202a" <= letter <= "\u202e" or "\u2066" <= letter <= "\u2069"
    return reorders_text or letter in "\ufffe\uffff" or unicodedata.category(letter) in ("Cc", "Cs")


def name_key(name: object) -> str:
    """What two spellings of one name share, whatever their case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).translate(_INVISIBLE).casefold().split())


def label_key(label: object) -> str:
    """`name_key` for a cell, without a typist's full stop or the ".0" that many programs add to codes."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", name_key(label).rstrip("."))
