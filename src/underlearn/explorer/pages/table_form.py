"""The form that says which part each column of a table plays."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from underlearn import audit
from underlearn.explorer.fields import Edits, Field
from underlearn.explorer.pages import guesses
from underlearn.explorer.pages.guesses import Column
from underlearn.explorer.recipes import flag
from underlearn.explorer.signatures import described

_MOST_GROUPS, _MOST_SHARES = 50, 8
_ENCODINGS = ["utf-8", "utf-16", *(f"cp{page}" for page in range(1250, 1259)), "cp932", "gb18030", "big5"]
_LABELS = {
    "outcome": ("Outcome", "How each selection turned out: a number, or one of two values."),
    "good": ("Wanted outcome", "Which of the two is the better."),
    "lower_is_better": ("Lower is better", ""),
    "selected": ("Who was selected", "The column that marks them. It is needed if the rejected have rows."),
    "group": ("Groups", "Who might be shut out. Several columns give their intersections."),
    "features": ("Features", "What was known before each selection. Untick anything that was learned later."),
    "period": ("Period", "Each cohort's date or label. It gives trends, and the size of a round."),
    "weights": ("Sampling weights", ""),
    "probability": ("Logged chance", ""),
    "score": ("Your own score", "The column with a score from any model."),
    "categories": ("Numbers that are codes", ""),
    "as_is": ("Read as they stand", ""),
    "shares": ("Applicants' shares", "As in: women = 0.4. The other groups divide the rest."),
    "encoding": ("Text encoding", "Change it if letters look wrong."),
}
HEADER = Field(
    "header",
    "A column's name",
    help="Any header of your table. It finds the right sheet of a workbook, or the header below a title.",
    more=True,
)


def _field(key: str, **changes: Any) -> Field:
    plain, (label, meaning) = described(audit)[key], _LABELS[key]
    return replace(plain, label=label, help=meaning or plain.help, option=flag(key), **changes)


def encoding_field() -> Field:
    return _field("encoding", more=True).among(_ENCODINGS, "detect it")


class TableForm:
    """Each part is chosen among the columns that the earlier ones left, and is guessed in their light."""

    def __init__(self, columns: Mapping[str, Column], edits: Edits) -> None:
        self._columns, self._edits, self._free = columns, edits, dict(columns)
        self.parts: dict[str, str] = {}
        """The label of each used column's part."""
        marks = guesses.guess_selected([one for one in columns.values() if one.name != edits.get("outcome")])
        mark = columns.get(_field("selected", default=marks).among(columns, "none").value(edits))
        likeliest = guesses.guess_outcome(self._left, mark)
        outcome = self._take("outcome", likeliest, "Choose…")
        selected = self._take("selected", marks if marks in self._free else None, "all with an outcome")
        few = [one.name for one in self._left if one.distinct <= _MOST_GROUPS]
        group = self._take("group", guesses.guess_group(self._left), among=few)
        period = self._take("period", guesses.guess_period(self._left), "none")
        others = [self._take(key, None, "none") for key in ("weights", "probability", "score")]
        # What looks like an outcome was not known beforehand, even if the user has chosen another.
        earlier = [one for one in self._left if one.name != likeliest]
        features = self._take("features", guesses.guess_features(earlier, mark))
        self._share_fields: dict[str, Field] = {}
        self.fields = [
            outcome,
            *self._direction(columns.get(outcome.value(edits))),
            selected,
            group,
            features,
            period,
            *self._shares(group.value(edits) or [], more=bool(selected.value(edits))),
            *(replace(one, more=True) for one in others),
            _field("categories", more=True).among(features.value(edits) or (), several=True),
            _field("as_is", more=True).among(self.parts, several=True),
        ]

    @property
    def shares(self) -> dict[str, Any]:
        """The `shares` argument, where each group has a field for it."""
        entered = {group: field.value(self._edits) for group, field in self._share_fields.items()}
        given = {group: share for group, share in entered.items() if share is not None}
        return {"shares": given} if given else {}

    @property
    def _left(self) -> list[Column]:
        return [*self._free.values()]

    def _take(self, key: str, guess: Any, nothing: str = "", among: list[str] | None = None) -> Field:
        """A part that one column plays, or without `nothing` any number of them."""
        offered = self._free if among is None else among
        field = _field(key, default=guess).among(offered, nothing, several=not nothing)
        for name in field.chosen(self._edits):
            del self._free[name]
            self.parts[name] = field.label
        return field

    def _direction(self, outcome: Column | None) -> Iterator[Field]:
        """Which way is better. The field is named for its column, so that the answer never serves another."""
        if outcome is None:
            return
        if outcome.kind == "categories":
            field = _field("good", default=guesses.guess_good(outcome)).among(outcome.values, "Choose…")
        else:
            field = _field("lower_is_better", default=guesses.guess_lower_is_better(outcome))
        yield replace(field, name=f"{field.key} of {outcome.name}")

    def _shares(self, groups: list[str], more: bool) -> Iterator[Field]:
        """A table of the selected alone cannot say who applied, so then these fields are in plain view."""
        if len(groups) != 1 or self._columns[groups[0]].distinct > _MOST_SHARES:
            yield from [_field("shares", more=True)] * bool(groups)
            return
        for value in self._columns[groups[0]].values:
            field = self._share_fields[value] = replace(
                _field("shares", more=more, placeholder="as in the table"),
                name=f"share of {groups[0]}: {value}",
                key=f"shares.{value}",
                label=f"Share of {value}",
                help="Its share of all applicants, such as 25%. Give it if the rejected have no rows.",
            )
            yield field
