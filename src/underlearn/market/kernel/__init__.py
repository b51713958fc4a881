"""The compiled engine. Kernels see only arrays and numbers; `docs/architecture.md` gives the plan."""
