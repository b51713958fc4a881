"""The lists and ranges of values that `--vary` takes."""

import re
from decimal import Decimal
from typing import Any

from underlearn.base.errors import InputError
from underlearn.cli.options import parse_value

_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*"
_RANGE = re.compile(f"{_NUMBER}:{_NUMBER}(?::{_NUMBER})?")
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|[\[\]{},]""")


def parse_values(text: str, place: str) -> list[Any]:
    """Values and ranges between commas. `none` leaves the key out, as for a rule with no end."""
    depth, cuts = 0, [-1]
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == "," and not depth:
            cuts.append(token.start())
    values: list[Any] = []
    for after, before in zip(cuts, [*cuts[1:], len(text)], strict=True):
        piece = text[after + 1 : before].strip()
        if ends := _RANGE.fullmatch(piece):
            start, stop, step = map(Decimal, ends.groups("1"))
            values += _steps(start, stop, step, place)
        elif piece:
            values.append(None if piece.lower() == "none" else parse_value(piece, place))
    return values


def _steps(start: Decimal, stop: Decimal, step: Decimal, place: str) -> list[Any]:
    """In decimals, so that 0:0.3:0.1 ends on 0.3 exactly."""
    from underlearn.studies.sweep.grid import check_points

    if not step or (stop - start) / step < 0:
        raise InputError(
            f"steps of {step} do not lead from {start} to {stop}", "Write START:STOP:STEP.", place
        )
    count = int((stop - start) / step) + 1
    check_points(count)
    kind = int if start == int(start) and step == int(step) else float
    return [kind(start + at * step) for at in range(count)]
