"""Redoing published papers: every figure, and a verdict on each claim."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Annotated

from pydantic import Field

from underlearn.base.arguments import as_list, check_type
from underlearn.base.errors import InputError, suggest
from underlearn.base.models import Model, Number, Whole
from underlearn.base.progress import Progress, part_of
from underlearn.base.progress_line import shows_progress
from underlearn.base.threads import thread_count
from underlearn.papers import borgers_morales, komiyama_noda
from underlearn.papers.lab import Lab
from underlearn.papers.plan import Plan
from underlearn.papers.record import Paper, Replication

PLANS: dict[str, Callable[[Lab], Plan]] = {
    "komiyama-noda-2020": komiyama_noda.working_paper,
    "komiyama-noda-journal": komiyama_noda.journal_version,
    "borgers-morales": borgers_morales.working_paper,
}
MAX_SCALE = 100
_POLL_SECONDS = 0.1


class _Settings(Model):
    seed: Annotated[Whole, Field(ge=0, lt=2**63)]
    scale: Annotated[Number, Field(gt=0, le=MAX_SCALE)]


@shows_progress("Replicating")
def replicate(
    papers: str | Iterable[str] | None = None,
    *,
    seed: int = 1,
    scale: float = 1.0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Replication:
    """Run the experiments of published papers, and test their claims.

    Parameters
    ----------
    papers : str or list of str, default=None
        "komiyama-noda-2020", "komiyama-noda-journal", "borgers-morales", or several of them. None means all.
    seed : int, default=1
        Seeds every experiment.
    scale : float, default=1.0
        A multiple of each experiment's runs. With few runs, more claims are inconclusive.
    threads : int, default=None
        How many threads to use. None means all cores. The numbers do not depend on it.
    progress : callable, default=None
        Called now and then with the share of the work done, from 0 to 1. None shows a line of progress.

    Returns
    -------
    Replication
        A verdict on each claim, and the data of each figure.

    Examples
    --------
    >>> import underlearn as ul
    >>> ul.replicate("borgers-morales").claims()["verdict"].value_counts().to_dict()
    {'holds': 10}
    """
    settings, count = _Settings(seed=seed, scale=scale), thread_count(threads)
    check_type(papers, Iterable | None, "a paper's name, or a list of names", "papers")
    asked = as_list(papers)
    report = part_of(progress)
    labs = [
        Lab(name, settings.seed, settings.scale, count) for name in dict.fromkeys(map(_known, asked or PLANS))
    ]
    # Tracing and solving use one core, so other papers' simulations fill the rest unless threads are limited.
    at_once = len(labs) if threads is None and count > 1 else 1
    return Replication(_carry_out(labs, at_once, report), settings.seed, settings.scale)


def _carry_out(labs: list[Lab], at_once: int, report: Progress) -> tuple[Paper, ...]:
    """The calling thread only waits and reports, so that it hears Ctrl-C at once."""
    plans, done = {lab: PLANS[lab.paper](lab) for lab in labs}, list[None]()
    total = sum(len(plan.steps) for plan in plans.values())
    with ThreadPoolExecutor(at_once) as pool:
        try:
            jobs = [
                pool.submit(plan.carry_out, lab, lambda: done.append(None)) for lab, plan in plans.items()
            ]
            while True:
                finished, working = wait(jobs, _POLL_SECONDS, FIRST_EXCEPTION)
                for job in finished:
                    job.result()
                report(len(done) / total)
                if not working:
                    return tuple(job.result() for job in jobs)
        finally:
            for lab in labs:
                lab.is_stopped = True


def _known(paper: str) -> str:
    name = str(paper).strip().casefold().replace("ö", "o")
    if name not in PLANS:
        raise InputError(f"there is no paper '{paper}'", suggest(name, PLANS))
    return name
