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
KINDS = {"applicants": 2, "truths": 2, "history": 2, "outcomes": 1}
"""The kinds of array, and how many axes each has."""
FLAGS = {"binary": False, "holdout": True, "log_odds": False}
"""Each flag and its default."""


def _numbers(given: Any, axes: int, place: str) -> NDArray[np.float64]:
    shape = "a matrix" if axes == 2 else "a list"
    refusal = InputError(
        f"not {shape} of finite numbers", f"Give {shape} of numbers no larger than {MAX_MAGNITUDE:g}.", place
    )
    try:
        numbers = np.asarray(given, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise refusal from None
    if (
        numbers.ndim != axes
        or not -MAX_MAGNITUDE <= numbers.min(initial=0) <= numbers.max(initial=0) <= MAX_MAGNITUDE
    ):
        raise refusal
    return numbers


def check_binary(outcomes: NDArray[Any], remedy: str, place: str) -> None:
    """Refuse outcomes other than 0 and 1."""
    if len(others := outcomes[(outcomes != 0) & (outcomes != 1)]):
        raise InputError(f"an outcome of {others[0]:g} is neither 0 nor 1", remedy, place)


@dataclass(frozen=True, eq=False)
class MarketData(FrozenArrays):
    """Arrays that replace parts of a scenario, to model a real process. Each is given by group name.

    Parameters
    ----------
    applicants : dict of str to array, default={}
        Rows of features, drawn with replacement. They replace every group's `mean` and `sd`.
    truths : dict of str to array, default={}
        Rows of true coefficients. A run draws one row number for all groups. They replace `coefficients`.
    history : dict of str to array, default={}
        Past hires that firms know before round 1 and never forget: the features, then the outcome. For linear
        firms only XᵀX and Xᵀy matter, so the triangular factor of [X y] serves as well as the rows.
    binary : bool, default=False
        Outcomes are 0 or 1, and q = 1/(1 + exp(−x·θ)). The same as `market.outcome = "binary"`.
    outcomes : dict of str to array, default={}
        The real outcome of each row of `applicants`, which a hire reveals. They replace `coefficients`.
    holdout : bool, default=True
        With `outcomes`, each run learns from a random half of the rows and is measured on the other half.
    log_odds : bool, default=False
        `history` is a factor of the weighted regression that stands for a logistic fit, and ends in log-odds.

    Examples
    --------
    >>> import underlearn as ul
    >>> data = ul.MarketData(applicants={"north": [[1.0], [2.0]], "south": [[0.5], [3.0]]})
    >>> group = ul.Group(candidates=5, coefficients=[1.0])
    >>> groups = {"north": group, "south": group}
    >>> ul.Scenario(market={"noise_sd": 1.0}, groups=groups, data=data).feature_count
    1
    """

    applicants: ByGroup = field(default_factory=dict)
    truths: ByGroup = field(default_factory=dict)
    history: ByGroup = field(default_factory=dict)
    binary: bool = False
    outcomes: ByGroup = field(default_factory=dict)
    holdout: bool = True
    log_odds: bool = False

    def __post_init__(self) -> None:
        for flag in FLAGS:
            check_type(getattr(self, flag), bool | np.bool_, "True or False", f"data.{flag}")
        for kind, axes in KINDS.items():
            given = getattr(self, kind)
            check_type(given, Mapping, "a dictionary with an array for each group", f"data.{kind}")
            matrices = {name: _numbers(rows, axes, f"data.{kind}.{name}") for name, rows in given.items()}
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

    @cached_property
    def best_lines(self) -> Mapping[str, NDArray[np.float64]]:
        """Each group's least-squares coefficients for its real outcomes."""
        lines = {
            name: np.linalg.lstsq(rows.T @ rows, rows.T @ self.outcomes[name])[0]
            for name, rows in self.applicants.items()
        }
        return frozen(lines)  # type: ignore[no-any-return]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MarketData) and self.to_bytes() == other.to_bytes()

    def to_bytes(self) -> bytes:
        """Internal. Its `.npz` file. `KIND_groups` names the groups of `KIND_0`, `KIND_1` and so on."""
        arrays: dict[str, Any] = {flag: np.array(getattr(self, flag)) for flag in FLAGS}
        for kind in KINDS:
            matrices = getattr(self, kind)
            arrays[f"{kind}_groups"] = np.array(list(matrices), str)
            arrays |= {f"{kind}_{index}": rows for index, rows in enumerate(matrices.values())}
        np.savez(stream := io.BytesIO(), allow_pickle=False, **arrays)
        return stream.getvalue()

    def save(self, path: str | Path) -> None:
        """Write the arrays to a file that `load` reads, and that a scenario file can name as its `data`.

        Parameters
        ----------
        path : str or Path
            The `.npz` file, which is replaced if it exists.

        Examples
        --------
        >>> import underlearn as ul
        >>> ul.MarketData(truths={"north": [[1.0], [2.0]]}).save("data.npz")
        """
        write_file(path, self.to_bytes())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read the arrays from a file.

        Parameters
        ----------
        path : str or Path
            A `.npz` file that `save` wrote, or that was saved beside a scenario.

        Examples
        --------
        >>> import underlearn as ul
        >>> ul.MarketData(truths={"north": [[1.0], [2.0]]}).save("data.npz")
        >>> ul.MarketData.load("data.npz").truths["north"].tolist()
        [[1.0], [2.0]]
        """
        try:
            with np.load(as_path(path), allow_pickle=False) as arrays:
                size = sum(entry.file_size for entry in arrays.zip.infolist())
                check_limit(size // 8, MAX_RESULT_CELLS, "the count of numbers", "Use fewer rows.", path)
                kinds: dict[str, Any] = {
                    kind: {
                        str(name): arrays[f"{kind}_{at}"] for at, name in enumerate(arrays[f"{kind}_groups"])
                    }
                    for kind in KINDS
                    if kind != "outcomes" or "outcomes_groups" in arrays
                }
                flags: dict[str, Any] = {flag: bool(arrays.get(flag, usual)) for flag, usual in FLAGS.items()}
                return cls(**kinds, **flags)
        except InputError:
            raise
        except (OSError, EOFError, KeyError, TypeError, ValueError, BadZipFile) as error:
            remedy = "Keep the .npz file that was saved with the scenario beside it."
            raise InputError(f"cannot read the market's data ({error})", remedy, file=path) from None
