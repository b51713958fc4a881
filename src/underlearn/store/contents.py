"""What a kind of result tells the store: how to take one apart, and how to put it together again."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import pandas as pd
import pyarrow.parquet as pq

from underlearn.store.layout import SUMMARY, table_file

ResultT = TypeVar("ResultT")


@dataclass(frozen=True)
class Contents:
    """What is stored of one result, besides the figures and report that its view gives."""

    summary: Mapping[str, Any]
    """The object that `--json` prints."""
    files: Mapping[str, str | bytes]
    """The resolved input, such as `scenario.toml`, and any other file, by its path in the folder."""
    tables: Mapping[str, pd.DataFrame | Iterable[pd.DataFrame]]
    """Tidy tables by name. A large one comes as pieces with the same columns. Indexes are not stored."""
    seed: int | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    """Small values that restoring needs, kept in the manifest."""


class Columns(Mapping[str, "pd.Series"]):
    """A stored table's columns by name, each read only when it is asked for."""

    def __init__(self, file: pq.ParquetFile) -> None:
        self._file, self._names = file, dict.fromkeys(file.schema_arrow.names)

    def __getitem__(self, name: str) -> "pd.Series":
        column: pd.Series = self._file.read([name])[name].to_pandas()
        return column

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class Folder:
    """A whole result folder, open for reading."""

    path: Path
    seed: int | None
    details: Mapping[str, Any]

    def summary(self) -> Any:
        """The stored summary."""
        return json.loads((self.path / SUMMARY).read_bytes())

    def table(self, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """A stored table, or some of its columns."""
        with pq.ParquetFile(self.path / table_file(name), page_checksum_verification=True) as file:
            frame: pd.DataFrame = file.read(columns).to_pandas()
        return frame

    @contextmanager
    def columns(self, name: str) -> Iterator[Columns]:
        """A stored table that is too large to hold twice."""
        with pq.ParquetFile(self.path / table_file(name), page_checksum_verification=True) as file:
            yield Columns(file)


@dataclass(frozen=True)
class Codec(Generic[ResultT]):
    """How results of one type are stored. `restore` must go on reading every earlier format version."""

    contents: Callable[[ResultT], Contents]
    restore: Callable[[Folder], ResultT]
