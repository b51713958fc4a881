"""A compressed table, unpacked within the limit on size."""

import bz2
import gzip
import lzma
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

import pyarrow as pa

from underlearn.base.errors import InputError
from underlearn.base.text import check_bytes

_CHUNK_BYTES, _MEMORY_BYTES = 2**20, 32 * 2**20


def _only_member(stream: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(stream)
    # macOS adds hidden files to every archive that it makes.
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise InputError(f"the archive holds {len(members)} files", "Unpack it, and give the table.")
    if members[0].flag_bits & 1:
        raise InputError("the archive has a password", "Unpack it, and give the table.")
    return archive.open(members[0])


UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
    "zstd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
    "zip": _only_member,
}


@contextmanager
def unpacked(stream: IO[bytes], compression: str, max_bytes: int) -> Iterator[IO[bytes]]:
    """A seekable stream over the content. `compression` is a key of `UNPACKERS`."""
    with UNPACKERS[compression](stream) as packed, tempfile.SpooledTemporaryFile(_MEMORY_BYTES) as content:
        while chunk := packed.read(_CHUNK_BYTES):
            content.write(chunk)
            check_bytes(content.tell(), max_bytes, " when unpacked")
        content.seek(0)
        yield content


def check_unpacked_size(stream: IO[bytes], max_bytes: int) -> None:
    """Refuse a workbook, which is a zip archive, whose parts are too large."""
    with zipfile.ZipFile(stream) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()), max_bytes, " when unpacked")
    stream.seek(0)
