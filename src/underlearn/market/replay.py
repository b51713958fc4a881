"""Running the mechanisms over given candidates."""

from numbers import Integral

import numpy as np

from underlearn.base.errors import InputError
from underlearn.base.progress_line import shows_progress
from underlearn.market.decisions import Replay
from underlearn.market.engine.assembly import check_dates, check_state_size, new_pool
from underlearn.market.engine.probes import check_log_size, observe
from underlearn.market.engine.runner import Progress, Source
from underlearn.market.kernel.sources import given_source
from underlearn.market.kernel.state import GivenSource
from underlearn.market.rounds import Rounds, read_rounds
from underlearn.market.scenario import Scenario, check_is_scenario
from underlearn.market.spec.limits import MAX_ROUND_FEATURES, MAX_ROUNDS, check_limit
from underlearn.tables.reading import TableSource


@shows_progress("Replaying")
def replay(
    scenario: Scenario,
    rounds: TableSource | Rounds,
    progress: Progress | None = None,
    horizon: int | None = None,
    encoding: str | None = None,
) -> Replay:
    """Each mechanism's hires among the candidates of a table. Ties go to the first listed.

    Parameters
    ----------
    scenario : Scenario
        It gives the mechanisms, the groups and the learner. The table sets the rounds, the candidates and the
        initial hires.
    rounds : path or data frame
        A row per candidate: `round`, `group`, `skill`, optionally `interview` and `forced`, and the features
        in order.
    progress : callable, default=None
        Called now and then with the share of the work done, from 0 to 1. None shows a line of progress.
    horizon : int, default=None
        The round that rules which look ahead take to be the last. None means the table's last.
    encoding : str, default=None
        The encoding of a text file, such as "cp1251". None detects it.

    Returns
    -------
    Replay
        Every decision, and the beliefs behind it.

    Examples
    --------
    >>> import underlearn as ul
    >>> scenario = ul.Scenario.load(ul.example("hiring"), {"runs": 64})
    >>> int(ul.replay(scenario, ul.example("rounds")).rounds["round"].max())
    100
    """
    check_is_scenario(scenario)
    for name in (name for name, group in scenario.groups.items() if group.response):
        cause = "the table's candidates cannot respond to how they are treated"
        raise InputError(cause, "Remove the key, or simulate.", f"groups.{name}.response", scenario.file)
    given = rounds if isinstance(rounds, Rounds) else read_rounds(rounds, scenario, encoding)
    if given is rounds and encoding is not None:
        raise InputError("only a text file has an encoding", "Leave it out.", "encoding")
    given.check_fits(scenario)
    count, groups, rows = int(given.round.max()) + 1, len(scenario.groups), len(given.round)
    last_round = count if horizon is None else horizon
    if isinstance(horizon, bool) or not (
        isinstance(last_round, Integral) and count <= last_round <= MAX_ROUNDS
    ):
        remedy = f"The table has {count:,} rounds, so give a whole number from that to {MAX_ROUNDS:,}."
        raise InputError(f"{horizon!r} cannot be the last round", remedy, "horizon")
    check_dates(scenario, int(last_round))
    check_log_size(scenario, count, rows)
    arrived = np.bincount(given.round * groups + given.group, minlength=count * groups).reshape(count, groups)
    slots, first_row = arrived.max(axis=0), np.concatenate([[0], arrived.sum(axis=1).cumsum()])
    check_limit(slots.sum(), MAX_ROUND_FEATURES, "the count of candidates in a round", "Split the round.")
    check_state_size(scenario, int(slots.sum()), int(last_round))

    position = np.empty(rows, np.int64)
    listed = np.argsort(given.round, kind="stable")
    position[listed] = np.arange(rows) - first_row[given.round[listed]]
    order = np.lexsort((given.group, given.round))
    forced, forced_row = np.flatnonzero(given.forced[order]), np.full(count, -1)
    forced_row[given.round[order[forced]]] = forced
    source = GivenSource(
        pool=new_pool(scenario, slots, int(last_round), True, bool(given.interview.any())),
        first_row=first_row,
        forced_row=forced_row,
        group=given.group[order],
        position=position[order],
        features=np.ascontiguousarray(given.features[order]),
        skill=given.skill[order],
        interview=given.interview[order],
    )
    return Replay(
        scenario,
        **observe(scenario, lambda: Source(given_source(), source), 0, forced_row >= 0, rows, progress),
    )
