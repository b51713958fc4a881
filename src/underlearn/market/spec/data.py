"""Arrays that stand in for the Gaussian parts of a scenario, to model a real process."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from underlearn.base.arguments import as_path, check_type
from underlearn.base.errors import InputError
from underlearn.base.frozen import FrozenArrays, frozen
from underlearn.base.writing import write_file
from underlearn.market.spec.limits import MAX_MAGNITUDE, MAX_RESULT_CELLS, check_limit

ByGroup = Mapping[str, NDArray[np.float64]]
KINDS = ("applicants", "truths", "history")


def _matrix(rows: Any, place: str) -> NDArray[np.float64]:
    remedy = f"Give a matrix of numbers no larger than {MAX_MAGNITUDE:g}."
    refusal = InputError("not a matrix of finite numbers", remedy, place)
    try:
        matrix = np.array(rows, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise refusal from None
    if matrix.ndim != 2 or not (np.abs(matrix) <= MAX_MAGNITUDE).all():
        raise refusal
    return matrix


@dataclass(frozen=True, eq=False)
class MarketData(FrozenArrays):
    """Each kind is optional, and holds a matrix for each group by name."""

    applicants: ByGroup = field(default_factory=dict)
    """Rows of features, drawn with replacement. They replace every group's `mean` and `sd`."""
    truths: ByGroup = field(default_factory=dict)
    """Rows of true coefficients. A run draws one row number for all groups. They replace `coefficients`."""
    history: ByGroup = field(default_factory=dict)
    """Past hires that firms know before round 1 and never forget: the features, then the outcome.

    Only XᵀX and Xᵀy matter, so the triangular factor of [X y] serves as well as the rows themselves.
    """
    binary: bool = False
    """Outcomes are 0 or 1, and q = 1/(1 + exp(−x·θ)). Firms still fit a straight line."""

    def __post_init__(self) -> None:
        check_type(self.binary, bool | np.bool_, "True or False", "data.binary")
        for kind in KINDS:
            given = getattr(self, kind)
            check_type(given, Mapping, "a dictionary with a matrix for each group", f"data.{kind}")
            matrices = {name: _matrix(rows, f"data.{kind}.{name}") for name, rows in given.items()}
            object.__setattr__(self, kind, frozen(matrices))

    @cached_property
    def moments(self) -> Mapping[str, tuple[NDArray[np.float64], NDArray[np.float64]]]:
        """The mean and covariance of each group's applicants, kept for all copies of a scenario."""
        moments: dict[str, Any] = {
            name: [rows.mean(axis=0), np.atleast_2d(np.cov(rows, rowvar=False, bias=True))]
            for name, rows in self.applicants.items()
            if rows.size
        }
        return frozen(moments)  # type: ignore[no-any-return]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MarketData) and self.to_bytes() == other.to_bytes()

    def to_bytes(self) -> bytes:
        """The content of its `.npz` file: `KIND_groups` names the groups of `KIND_0`, `KIND_1` and so on."""
        arrays: dict[str, Any] = {"binary": np.array(self.binary)}
        for kind in KINDS:
            matrices = getattr(self, kind)
            arrays[f"{kind}_groups"] = np.array(list(matrices), str)
            arrays |= {f"{kind}_{index}": rows for index, rows in enumerate(matrices.values())}
        np.savez(stream := io.BytesIO(), allow_pickle=False, **arrays)
        return stream.getvalue()

    def save(self, path: str | Path) -> None:
        write_file(path, self.to_bytes())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            with np.load(as_path(path), allow_pickle=False) as arrays:
                size = sum(entry.file_size for entry in arrays.zip.infolist())
                check_limit(size // 8, MAX_RESULT_CELLS, "the count of numbers", "Use fewer rows.", path)
                kinds = {
                    kind: {
                        str(name): arrays[f"{kind}_{at}"] for at, name in enumerate(arrays[f"{kind}_groups"])
                    }
                    for kind in KINDS
                }
                return cls(binary=bool(arrays["binary"]), **kinds)
        except InputError:
            raise
        except (OSError, EOFError, KeyError, TypeError, ValueError, BadZipFile) as error:
            remedy = "Keep the .npz file that was saved with the scenario beside it."
            raise InputError(f"cannot read the market's data ({error})", remedy, file=path) from None
