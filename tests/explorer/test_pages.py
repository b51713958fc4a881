"""Each page in Chromium, against the command line."""

import json
import zipfile
from pathlib import Path

import pandas as pd

import underlearn as ul
from tests.explorer.driving import agrees_with_command, run_recipe
from underlearn.base.numbers import number, percent
from underlearn.explorer.workspace import MAX_UPLOAD_BYTES

HOSTILE = """<img src=x onerror="document.title='ran'">'$(x)`{{7*7}}, </script>"""
RECORD_STATES = """panel => {
    window.seen = [];
    new MutationObserver(() => seen.push([panel.dataset.state, panel.querySelector(".subtitle").textContent]))
        .observe(panel.querySelector(".result"), {childList: true});
}"""


def test_a_market_by_keyboard_then_saved_and_opened_again(open_tab, cli, home):
    tab = open_tab()
    tab.panel.evaluate(RECORD_STATES)
    keys = tab.page.keyboard
    for _ in range(30):
        keys.press("Tab")
        if tab.page.evaluate("document.activeElement.name") == "groups.minority.candidates":
            break
    keys.press("ArrowRight")
    assert tab.settle() == "done"
    (first, rough), (last, exact) = tab.page.evaluate("seen")
    assert (first, last, "2,000 runs" in rough, "2,000 runs" in exact) == ("refining", "done", False, True)
    for label in ("quota", "Remove ucb"):
        tab.page.get_by_role("button", name=label, exact=True).press("Enter")
        assert tab.settle() == "done"
    assert tab.page.evaluate("document.activeElement.closest('aside') !== null")
    assert "--set groups.minority.candidates=3" in tab.code("shell")
    printed = agrees_with_command(tab, cli)["mechanisms"]
    assert list(printed) == ["baseline", "hybrid", "quota"]
    risks = [percent(one["groups"]["minority"]["under_hired"]["mean"]) for one in printed.values()]
    assert tab.result.locator(".risk b").all_inner_texts()[:3] == risks
    dashes = tab.result.locator(".legend path").evaluate_all(
        "all => all.map(p => p.getAttribute('stroke-dasharray'))"
    )
    assert len(set(dashes)) == 3
    unnamed = "all => all.filter(input => !input.labels.length && !input.ariaLabel).length"
    assert tab.page.locator("input[name], select").evaluate_all(unnamed) == 0

    rows = tab.rows()
    tab.click("Save")
    folder = home / "results" / "hiring-simulation"
    assert ul.load(folder).to_json()["mechanisms"] == printed
    with ul.explore(folder, browser=False) as second:
        saved = open_tab(address=second.address)
        assert [row for row in rows if row not in saved.rows()] == []
        saved.click("Change this market")
        assert (saved.box("groups.minority.candidates").input_value(), saved.rows()) == ("3", rows)


def test_stepping_through_a_lock_out_and_the_cheapest_fix(open_tab, cli):
    tab = open_tab("markets/run")
    assert "minority was locked out" in tab.result.inner_text()
    tab.click("Next hire that the fix adds")
    round_ = int(tab.box("run:round").input_value())
    printed = run_recipe(cli, tab.code("shell"), tab.code("python"))["mechanisms"]
    hired = [
        f"{group} #{printed[name]['hired'][round_ - 1]}"
        for name, group in (("baseline", "majority"), ("hybrid", "minority"))
    ]
    assert [row[0] for row in tab.rows() if row[1] == "✓ hired"] == hired
    tab.click("To the end")
    assert f"Regret so far: {number(printed['baseline']['regret'])}." in tab.result.inner_text()

    assert tab.click("Cheapest fix") == "ready"
    tab.enter({"rounds": "100", "design:max_risk": "10%", "design:effort": "0.1"})
    tab.field("design:families").get_by_label("ucb").check()
    assert tab.click("Find the cheapest fix") == "done"
    assert "--max-risk 0.1 --families ucb --effort 0.1" in tab.code("shell")
    agrees_with_command(tab, cli)


def test_a_table_with_hostile_text_from_upload_to_candidates(open_tab, cli, tmp_path):
    table = pd.read_csv(ul.example("locked-out")).rename(columns={"experience": HOSTILE})
    table = table.replace({"bootcamp": HOSTILE + "!"})
    table.to_csv(history := tmp_path / "<b>past's.csv", index=False)
    today = table.head(6).drop(columns="performance").assign(name=[f"=1+{row}" for row in range(6)])
    today.to_csv(tmp_path / "today.csv", index=False)

    tab = open_tab("table")
    assert tab.upload("source", history) == "done"
    parts = [
        ["school", "Groups"],
        ["test_score", "Features"],
        [HOSTILE, "Features"],
        ["performance", "Outcome"],
    ]
    assert [row[:2] for row in tab.rows()[1:]] == parts
    assert tab.result.locator("h1").inner_text() == history.name
    tab.click("Audit")
    tab.enter({"audit:effort": "0.1", "audit:rounds": "100"})
    assert tab.click("Run the audit") == "done"
    assert HOSTILE in tab.result.inner_text()
    agrees_with_command(tab, cli)
    assert tab.download("Download report").read_bytes() == Path("check/report.html").read_bytes()
    tab.page.reload()
    assert (tab.settle(), tab.box("audit:rounds").input_value()) == ("done", "100")
    assert tab.enter({"audit:rounds": "50"}) == "ready"
    assert tab.page.get_by_role("button", name="Save").is_disabled()

    tab.click("Backtest")
    tab.enter({"backtest:runs": "32"})
    assert tab.click("Run the backtest") == "done"
    agrees_with_command(tab, cli)

    assert tab.click("Advise") == "empty"
    tab.upload("advise:candidates", tmp_path / "today.csv")
    assert tab.click("Get advice") == "done"
    agrees_with_command(tab, cli)
    candidates = tab.download("Download candidates").read_bytes()
    assert candidates == Path("check/candidates.csv").read_bytes()
    assert b"'=1+0" in candidates
    assert tab.page.locator("img[src=x], body script, h1 b").count() == 0
    assert tab.page.title() != "ran"


def test_automata(open_tab, cli, tmp_path):
    tab = open_tab("automata")
    tab.choose("source", "coins (example)")
    assert tab.enter({"frontier:max_states": "2", "discount": "0.8", "world-1.arms.A": "0.9"}) == "done"
    (tmp_path / "problem.toml").write_text(tab.code("input"))
    assert ul.automata.Problem.load("problem.toml").worlds[0].arms["A"] == (0.1, 0.9)
    printed = agrees_with_command(tab, cli)
    assert f"2 states is worth {printed['points'][1]['value']:.6f}" in tab.result.inner_text()
    assert tab.result.locator("img").evaluate_all("all => all.filter(one => one.naturalWidth).length") == 2
    zipfile.ZipFile(tab.download("Download folder")).extractall("unpacked")
    assert json.loads(json.dumps(ul.load("unpacked/coins-frontier").to_json())) == printed


def test_bad_input_cancelling_and_a_second_tab_lose_nothing(open_tab, tmp_path):
    tab, other = open_tab(), open_tab()
    untouched = other.rows()
    assert tab.enter({"groups.majority.candidates": "20", "market.noise_sd": "-1"}) == "failed"
    for _ in range(2):
        assert "-1 is not allowed" in tab.field("market.noise_sd").locator(".fault").inner_text()
        assert tab.box("groups.majority.candidates").input_value() == "20"
        tab.page.reload()
        tab.settle()
    with open(tmp_path / "huge.toml", "wb") as huge:
        huge.truncate(MAX_UPLOAD_BYTES + 1)
    assert tab.upload("source", tmp_path / "huge.toml") == "failed"
    assert "limit of 200 MB" in tab.field("source").locator(".fault").inner_text()

    tab.box("rounds").fill("1000000000")
    tab.box("market.noise_sd").fill("1")
    tab.page.wait_for_selector("progress[value]:visible")
    other.page.reload()
    assert (other.settle(), other.rows()) == ("done", untouched)
    assert tab.click("Cancel") == "cancelled"
    assert tab.enter({"rounds": "100"}) == "done"
    assert tab.page.locator(".fault:visible").count() == 0


def test_an_old_answer_never_replaces_a_newer_one(open_tab):
    tab = open_tab()
    # The first answer is held back until the second is on the page, and ignores being aborted.
    tab.page.evaluate("""() => {
        const fetchNow = fetch;
        window.fetch = async (path, {method, body}) => {
            window.fetch = fetchNow;
            const text = await (await fetchNow(path, {method, body})).text();
            await new Promise(resolve => window.release = resolve);
            return new Response(text);
        };
    }""")
    tab.box("rounds").fill("111")
    tab.page.wait_for_function("() => window.release")
    assert tab.enter({"rounds": "222"}) == "done"
    tab.page.evaluate("release(); new Promise(resolve => setTimeout(resolve, 200))")
    assert "of 222 rounds" in tab.result.inner_text()
