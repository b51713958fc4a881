"""The compiled engine. Kernels see only arrays and numbers; `docs/architecture.md` gives the plan."""

FEWEST_ORACLE_HIRES = 10
"""With fewer oracle hires than this, a run cannot say whether a group was under-hired."""
