"""One run of a simulation, stored."""

from underlearn.market.decisions import Trace
from underlearn.store.kind import Folder, Kind
from underlearn.store.market import history_contents, history_tables, stored_scenario


def _restore(folder: Folder) -> Trace:
    rounds, candidates, beliefs = history_tables(folder)
    return Trace(stored_scenario(folder), rounds, candidates, beliefs, folder.details["run"])


KIND = Kind(Trace, lambda trace: history_contents(trace, run=trace.run), _restore)
