import json
import threading
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from rich.cells import cell_len

import underlearn as ul
from underlearn.papers.record import VERDICTS
from underlearn.report.replication.tables import run_note


def test_every_published_figure_is_there(small):
    numbers = {paper.name: [chart.number for chart in paper.charts] for paper in small.papers}
    counts = {"komiyama-noda-2020": 8, "komiyama-noda-journal": 20, "borgers-morales": 12}
    assert numbers == {name: list(range(1, count + 1)) for name, count in counts.items()}


def test_every_experiment_is_an_example(small):
    used = {name for paper in small.papers for name in paper.inputs}
    assert used == {found.path.name for found in ul.list_examples() if found.name.startswith("komiyama")}


def test_a_saved_replication_has_its_files_and_reloads(small, tmp_path, open_report):
    # One figure of each kind.
    kept = {"komiyama-noda-2020": (6, 8), "komiyama-noda-journal": (15,), "borgers-morales": (5, 6)}
    papers = tuple(replace(paper, charts=tuple(map(paper.chart, kept[paper.name]))) for paper in small.papers)
    result = replace(small, papers=papers)
    folder = ul.save(result, tmp_path / "out")
    loaded = ul.load(folder)
    assert loaded.to_json() == result.to_json() == json.loads((folder / "summary.json").read_bytes())
    for paper in papers:
        assert loaded.paper(paper.name).inputs == paper.inputs
        for chart in paper.charts:
            stem, again = folder / paper.name / chart.name, loaded.paper(paper.name).chart(chart.number)
            assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
            assert stem.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
            assert pd.read_csv(stem.with_suffix(".csv")).shape == chart.data.shape
            pd.testing.assert_frame_equal(again.data, chart.data)
            assert (again.caption, again.panels, again.commands) == (
                chart.caption,
                chart.panels,
                chart.commands,
            )
        page = open_report(folder / paper.name / "report.html", width=380)
        assert page.locator("img").count() == len(paper.charts)
        assert page.locator("tbody tr").count() == len(paper.claims)
    links = open_report(folder / "report.html").locator("a").all()
    assert [(folder / link.get_attribute("href")).is_file() for link in links] == [True] * 3

    line = ul.plot(loaded, "komiyama-noda-2020", 6).axes[1].lines[0]
    assert list(line.get_ydata()) == list(papers[0].chart(6).data["y"].iloc[10:])


def test_the_command_prints_claims(cli, small):
    claims = json.loads(cli("replicate", "Börgers-Morales", "--json").stdout)["claims"]
    assert claims == [claim for claim in small.to_json()["claims"] if claim["paper"] == "borgers-morales"]
    assert all(claim["claim"] and claim["measured"] and claim["verdict"] in VERDICTS for claim in claims)


def test_the_terminal_shows_premises_beside_each_verdict(cli, small, monkeypatch):
    monkeypatch.setattr("underlearn.papers.replicate.replicate", lambda papers, **settings: small)
    text = cli("replicate").stdout
    verdicts = [
        line.split("  ")[0].lower()
        for line in text.splitlines()
        if line.startswith(("HOLDS", "DOES", "INCON"))
    ]
    assert verdicts == list(small.claims()["verdict"])
    assert text.count("\n  premises") == len(verdicts)
    assert max(map(cell_len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["komiyama-noda-2021"], "Did you mean 'komiyama-noda-2020'?"),
        (["--scale", "0"], "scale"),
        (["--scale", "nan"], "scale"),
        (["--scale", "1e9"], "scale"),
        (["--seed", "-1"], "seed"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, message):
    answer = cli("replicate", *arguments)
    assert (answer.exit_code, answer.stdout) == (2, "")
    assert message in answer.stderr


def test_an_unknown_figure_is_refused(small):
    with pytest.raises(ul.InputError, match=r"Choose from: 1, 2, .*, 11, 12"):
        small.data("borgers-morales", 13)


@pytest.mark.parametrize("name", ["papers", "seed", "scale", "threads", "progress"])
@pytest.mark.parametrize("value", [-1.5, True, "x", [[1]], object()])
def test_arguments_of_the_wrong_type_are_refused(name, value):
    with pytest.raises(ul.InputError):
        ul.replicate(**{name: value})


def test_a_folder_keeps_the_verdicts_that_it_was_saved_with(tmp_path):
    result = ul.load(Path(__file__).parents[1] / "store/format-1/replication")
    paper = result.papers[0]
    unclear = replace(paper.claims[0].checks[0], status="unclear")
    earlier = replace(paper.claims[0], checks=(unclear,), saved_verdict="holds in part")
    claims = (earlier, replace(earlier, saved_verdict=None))
    loaded = ul.load(ul.save(replace(result, papers=(replace(paper, claims=claims, charts=()),)), tmp_path))
    assert loaded.claims()["verdict"].tolist() == ["holds in part", "inconclusive"]
    assert "Inconclusive: nothing measured contradicts" in run_note(loaded)


def test_progress_comes_on_the_calling_thread_and_can_stop_the_work():
    threads = threading.active_count()

    def interrupt(share):
        assert threading.current_thread() is threading.main_thread()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ul.replicate(scale=100, progress=interrupt)
    assert threading.active_count() == threads
