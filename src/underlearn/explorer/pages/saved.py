"""Saved results: the report of a result folder."""

from underlearn import load
from underlearn.base.progress import Progress
from underlearn.explorer.markup import render
from underlearn.explorer.page import Link, Page, Task
from underlearn.explorer.recipes import Recipe, call, file_word
from underlearn.explorer.workspace import RESULTS, Source, inputs_of, key_of

_NEXT = {"scenario": ("Change this market", "markets"), "problem": ("Change this problem", "automata")}


class Saved(Page):
    source_label = "Result folder"

    def without_source(self) -> str:
        return render("no_result.html", saved=self.workspace.sources("result"), folder=RESULTS)

    def task(self, source: Source, progress: Progress) -> Task:
        recipe = Recipe([["explore", file_word(source)]], [call("result", "load", source.name)], [source])
        links = [Link(*_NEXT[found.kind], key_of(found)) for found in inputs_of(source)]
        return Task("copy", recipe, lambda _: load(source.path), links=links)
