"""Answering one request: the form, then estimates and the result, or a file made of the result."""

import re
import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from underlearn import report_html, save
from underlearn.base.errors import UnderlearnError
from underlearn.base.writing import csv_text
from underlearn.explorer.catalogue import PAGES
from underlearn.explorer.faults import fault
from underlearn.explorer.jobs import Job
from underlearn.explorer.markup import render, report_body
from underlearn.explorer.memory import Memory
from underlearn.explorer.page import Asked, Page, Task
from underlearn.explorer.workspace import Source, Workspace

SETTLING_SECONDS = 0.08
"""A slider that is still moving cancels the work within this time, before refining has taken the cores."""

# Matplotlib warns of each letter that its font lacks. The pages use the browser's fonts.
warnings.filterwarnings("ignore", "Glyph .* missing from", module="underlearn")


def answer(
    page_class: type[Page], request: Mapping[str, Any], workspace: Workspace, memory: Memory, job: Job
) -> None:
    asked = Asked(**request)
    page = page_class(asked, workspace, memory)
    try:
        try:
            if page.source:
                page.open(page.source)
        finally:
            form = memory.recall("form", (page.picker, page.sections), lambda: render("form.html", page=page))
            job.tell(form=form, controls=render("controls.html", page=page))
        if page.source is None:
            job.tell(html=page.without_source(), state="empty")
        elif isinstance(task := page.task(page.source, job.progress), str):
            job.tell(html=task, state="empty" if PAGES[asked.page].views[asked.view].has_result else "done")
        elif asked.action not in ("look", "run"):
            _deliver(task, page.source, asked.action, page, job)
        elif memory.has(task.shelf, task.key):
            _show(task, "done", memory, job)
        elif asked.action == "look" and PAGES[asked.page].views[asked.view].button:
            job.tell(state="ready")
        else:
            for estimate in task.estimates:
                _show(estimate, "refining", memory, job)
                job.pause(SETTLING_SECONDS)
            _show(task, "done", memory, job)
    except UnderlearnError as error:
        sources = [pair for entry in PAGES.values() for pair in workspace.sources(entry.opens).items()]
        job.tell(fault=fault(error, [*page.controls, *page.shared_fields, page.picker], asked.edits, sources))


def _report(task: Task, result: object, memory: Memory) -> str:
    return memory.recall(f"report of {task.shelf}", task.key, lambda: report_html(result))


def _show(task: Task, state: str, memory: Memory, job: Job) -> None:
    result = task.result(memory, job.progress)
    job.pause(0)
    html = task.draw(result) if task.draw else report_body(_report(task, result, memory))
    links = render("links.html", links=task.links)
    job.tell(html=links + html, recipe=render("recipe.html", recipe=task.recipe), state=state)


def _deliver(task: Task, source: Source, action: str, page: Page, job: Job) -> None:
    result, workspace = task.result(page.memory, job.progress), page.workspace
    name = re.sub(r"[^\w-]+", "-", f"{Path(source.name).stem[:40]}-{task.shelf}").strip("-")
    if action == "save":
        job.tell(state="done", note=f"Saved in {save(result, workspace.new_result(name))}")
        return
    key, path = workspace.new_download(
        name + {"folder": ".zip", "report": ".html", "candidates": ".csv"}[action]
    )
    if action == "folder":
        save(result, path.parent / name)
        shutil.make_archive(str(path.parent / name), "zip", path.parent, name)
    else:
        text = _report(task, result, page.memory) if action == "report" else csv_text(result.candidates)
        path.write_bytes(text.encode())
    job.tell(state="done", download=key, note=f"Downloaded {path.name}")
