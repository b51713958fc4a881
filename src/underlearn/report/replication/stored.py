"""A replication: a folder for each paper, with its report, figures, their data and the experiments."""

import json
from dataclasses import asdict
from typing import Any

from underlearn.base.writing import csv_text, json_text
from underlearn.papers.record import Chart, Check, Claim, Panel, Paper, Replication
from underlearn.store.contents import Codec, Contents, Folder

STRUCTURE = "replication.json"


def _table_name(paper: str, figure: int) -> str:
    return f"{paper}/figure-{figure:02d}"


def contents(result: Replication) -> Contents:
    files: dict[str, str | bytes] = {STRUCTURE: json_text({"papers": list(map(_described, result.papers))})}
    tables = {"claims": result.claims(), "checks": result.checks()}
    for paper in result.papers:
        own: dict[str, str | bytes] = dict(paper.inputs)
        for chart in paper.charts:
            own[f"{chart.name}.csv"] = csv_text(chart.data)
            tables[_table_name(paper.name, chart.number)] = chart.data
        files |= {f"{paper.name}/{name}": content for name, content in own.items()}
    return Contents(result.to_json(), files, tables, result.seed, {"scale": result.scale})


def _described(paper: Paper) -> dict[str, Any]:
    described = asdict(paper)
    for chart in described["charts"]:
        del chart["data"]
    for claim in described["claims"]:
        del claim["saved_verdict"]
    return described


def restore(folder: Folder) -> Replication:
    verdicts = (claim["verdict"] for claim in folder.summary()["claims"])

    def claim(stored: dict[str, Any]) -> Claim:
        checks = tuple(Check(**check) for check in stored["checks"])
        return Claim(
            stored["source"],
            stored["statement"],
            stored["premises"],
            checks,
            tuple(stored["commands"]),
            next(verdicts),
        )

    def chart(paper: str, stored: dict[str, Any]) -> Chart:
        panels = tuple(Panel(**panel) for panel in stored["panels"])
        data = folder.table(_table_name(paper, stored["number"]))
        return Chart(
            stored["number"], stored["slug"], stored["caption"], panels, data, tuple(stored["commands"])
        )

    def paper(stored: dict[str, Any]) -> Paper:
        name = stored["name"]
        claims, charts = (
            tuple(map(claim, stored["claims"])),
            tuple(chart(name, each) for each in stored["charts"]),
        )
        return Paper(name, stored["title"], tuple(stored["notes"]), claims, charts, stored["inputs"])

    papers = json.loads((folder.path / STRUCTURE).read_bytes())["papers"]
    return Replication(tuple(map(paper, papers)), folder.seed or 0, folder.details["scale"])


REPLICATION = Codec(contents, restore)
