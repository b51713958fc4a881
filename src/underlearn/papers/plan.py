"""What replicating one paper takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from underlearn.papers.lab import Lab
from underlearn.papers.record import Chart, Claim, Paper

Step = Callable[[], Chart | Claim]


@dataclass(frozen=True)
class Plan:
    """A paper's heading, and a step for each figure and claim.

    Claims are shown in this order, and figures by number. List curves first, so that their runs are reused.
    """

    title: str
    notes: tuple[str, ...]
    steps: Sequence[Step]

    def carry_out(self, lab: Lab, after_step: Callable[[], None]) -> Paper:
        found = []
        for step in self.steps:
            lab.check_stopped()
            found.append(replace(step(), commands=lab.take_commands()))
            after_step()
        lab.forget()
        claims = tuple(item for item in found if isinstance(item, Claim))
        charts = tuple(sorted((item for item in found if isinstance(item, Chart)), key=attrgetter("number")))
        return Paper(lab.paper, self.title, self.notes, claims, charts, lab.inputs)
