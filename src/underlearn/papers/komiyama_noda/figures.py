"""The figures of both versions. Each method takes the number that its version gives the figure."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from underlearn.base.numbers import listed
from underlearn.market.estimates import Estimate, estimate_mean
from underlearn.market.measures import TITLES
from underlearn.market.results import UNDEFINED
from underlearn.market.scenario import Scenario
from underlearn.papers.komiyama_noda.experiments import FREE, LOCK_OUT, SUBSIDIES, Experiments, premises
from underlearn.papers.lab import Changes, Experiment
from underlearn.papers.record import Chart, Panel

Part = tuple[Panel, pd.DataFrame]

NAMES = {
    FREE: "Laissez-faire",
    "ucb": "UCB",
    "hybrid": "Hybrid",
    "rooney": "Rooney Rule",
    "temporary-rooney": "Temporary Rooney Rule",
}
AXES = TITLES | {
    "regret": "Regret (skill lost so far)",
    "constrained_regret": "Constrained regret (skill lost so far)",
    "index_subsidy": "Subsidy paid so far",
}
MEANINGS = {
    "regret": "Regret is the expected skill lost against an oracle that knows each group's coefficients.",
    "constrained_regret": "Constrained regret is skill lost against an oracle that obeys the rule too.",
    "index_subsidy": "The index subsidy pays each hire's bonus.",
    "equalized_odds_disparity": "The disparity is the gap between the groups in how often a round's "
    "best candidate is hired, plus the gap in how often another is.",
    "demographic_disparity": "The disparity is the gap between the groups in a candidate's chance of a job.",
}
RULES = {
    "ucb": "UCB subsidises each candidate by how uncertain their skill is.",
    "hybrid": "The hybrid rule pays that subsidy only while the uncertainty is large.",
    "rooney": "The Rooney Rule gives each group a place among the finalists.",
}
BILLS = {"index_subsidy": "index", "cost_saving_subsidy": "cost-saving"}
HYBRID_ALONE = "The rule subsidises uncertainty about a candidate's skill, if it is over a threshold."
LOCKED_OUT = "Runs with the minority locked out"
LOCK_OUT_MEANING = "The minority is locked out if none of it is hired after the initial hires."
CURVES_KEY = (
    "Lines are means, bands hold 90% of runs, and the bar at the end is two standard errors each way."
)
INTERVALS_KEY = "Whiskers are 95% intervals."


@dataclass(frozen=True)
class MarketFigures:
    """`changes` alter the one-stage market, and `setting` says so in the captions."""

    experiments: Experiments
    changes: Changes | None = None
    setting: str = ""

    def lock_out_by_majority_size(self, number: int) -> Chart:
        outcomes = self.experiments.by_majority_size(self.changes)
        rows = [(NAMES[FREE], size, outcome.estimate(*LOCK_OUT)) for size, outcome in outcomes.items()]
        panel = Panel("bars", "", "Majority candidates in a round", LOCKED_OUT, percent=True)
        caption = f"Lock-out under laissez-faire, by the size of the majority. {LOCK_OUT_MEANING}"
        settings = premises(self._market(), varied="the majority's size")
        return self._chart(number, "lock-out-by-majority-size", caption, settings, (panel, _estimates(rows)))

    def hires_and_regret(self, number: int, *mechanisms: str) -> Chart:
        run = self.experiments.lab.run("", self.changes, curves=True)
        hires = {NAMES[name]: run[name].curve("hires", "minority") for name in mechanisms}
        hires["Oracle"] = run[FREE].curve("oracle_hires", "minority")[["round", "mean"]]
        caption = f"Minority hires and regret under {_explained(mechanisms)} {MEANINGS['regret']}"
        left = _curves("(a) Minority hires", "Minority hires so far", hires)
        slug, settings = f"hires-and-regret-{'-'.join(mechanisms)}", premises(run.scenario, *mechanisms)
        return self._chart(
            number, slug, caption, settings, left, _measure(run, "regret", mechanisms, "(b) Regret")
        )

    def measure(self, number: int, measure: str, *mechanisms: str) -> Chart:
        """One measure by round, in the market where these mechanisms belong."""
        two_stages = "rooney" in mechanisms
        run = self.experiments.lab.run("interviews" if two_stages else "", self.changes, curves=True)
        caption = f"{TITLES[measure]} under {_explained(mechanisms)} {MEANINGS[measure]}"
        slug = "-".join([measure.replace("_", "-"), *(["interviews"] if two_stages else mechanisms)])
        settings = premises(run.scenario, *mechanisms)
        return self._chart(number, slug, caption, settings, _measure(run, measure, mechanisms))

    def bills(self, number: int, slug: str, *panels: tuple[bool, Sequence[tuple[str, str]]]) -> Chart:
        """Each panel is whether it takes the long run, and its (mechanism, bill) pairs."""
        parts, sizes, scenario = [], dict[str, None](), self._market()
        for letter, (long, bills) in zip("ab", panels, strict=False):
            run = self.experiments.long_run() if long else self.experiments.lab.run(curves=True)
            curves = {f"{NAMES[name]}, {BILLS[bill]}": run[name].curve(bill) for name, bill in bills}
            kinds = listed(list(dict.fromkeys(BILLS[bill] for _, bill in bills)))
            size = f"{run.scenario.runs:,} runs of {run.scenario.rounds:,} rounds"
            sizes[size] = None
            title = size if len({long for long, _ in panels}) > 1 else kinds.capitalize()
            parts.append(_curves(f"({letter}) {title}" if panels[1:] else "", AXES["index_subsidy"], curves))
        caption = f"The cost of {_explained(SUBSIDIES)} {MEANINGS['index_subsidy']}"
        if any(bill != "index_subsidy" for _, bills in panels for _, bill in bills):
            caption += " The cost-saving one pays only the predicted skill that the firm gives up."
        settings = f"{premises(scenario, *SUBSIDIES).rpartition(';')[0]}; {listed(list(sizes))}"
        return self._chart(number, slug, caption, settings, *parts)

    def rooney_lock_out(self, number: int, with_regret: bool) -> Chart:
        run, by_sd = self.experiments.lab.run("interviews", curves=True), self.experiments.by_interview_sd()
        rows = [
            (NAMES[name], sd, found[name].estimate(*LOCK_OUT))
            for name in (FREE, "rooney")
            for sd, found in by_sd.items()
        ]
        title, x_label = "(a) Lock-out" if with_regret else "", "Sd of what an interview reveals"
        parts = [(Panel("bars", title, x_label, LOCKED_OUT, percent=True), _estimates(rows))]
        caption = f"Lock-out when the Rooney Rule gives each group a finalist. {LOCK_OUT_MEANING}"
        if with_regret:
            parts.append(_measure(run, "constrained_regret", ["rooney"], "(b) Constrained regret"))
            caption += f" {MEANINGS['constrained_regret']}"
        settings = premises(run.scenario, varied="interview_sd in the bars")
        return self._chart(number, "rooney-lock-out", caption, settings, *parts)

    def thresholds(self, number: int, measure: str) -> Chart:
        by_threshold = self.experiments.by_threshold()
        curves = {f"Threshold {value:g}": outcome.curve(measure) for value, outcome in by_threshold.items()}
        caption = f"The hybrid rule by its threshold. {HYBRID_ALONE} At 0 it is UCB. {MEANINGS[measure]}"
        settings = premises(self.experiments.lab.scenario("thresholds"), varied="the threshold")
        slug = f"{measure.replace('_', '-')}-by-threshold"
        return self._chart(number, slug, caption, settings, _curves("", AXES[measure], curves))

    def blind_starts(self, number: int) -> Chart:
        hybrid = self.experiments.hybrid_with_blind_start()
        shown = [(NAMES["hybrid"], f"{hybrid.result.scenario.initial_rounds} (hybrid)", hybrid)]
        shown += [(NAMES[FREE], str(hires), o) for hires, o in self.experiments.by_blind_start().items()]

        def bars(title: str, y_label: str, *measure: str) -> Part:
            panel = Panel("bars", title, "Blind hires at the start", y_label, measure == LOCK_OUT)
            return panel, _estimates((name, label, o.estimate(*measure)) for name, label, o in shown)

        caption = f"The hybrid rule against laissez-faire after more blind hires. {HYBRID_ALONE} "
        caption += f"Blind hires are paid for too, at the predicted skill given up. {LOCK_OUT_MEANING}"
        parts = (
            bars("(a) Lock-out", LOCKED_OUT, *LOCK_OUT),
            bars("(b) Cost", "Cost-saving subsidy", "cost_saving_subsidy"),
        )
        return self._chart(
            number, "blind-starts", caption, premises(hybrid.result.scenario, "hybrid"), *parts
        )

    def regret_by_mean_shift(self, number: int) -> Chart:
        runs = self.experiments.by_mean_shift()
        rows = [
            (NAMES[name], shift, run[name].estimate("regret"))
            for shift, run in runs.items()
            for name in run.outcomes
        ]
        caption = (
            f"Final regret of unequal groups under {_explained([FREE, *SUBSIDIES])} {MEANINGS['regret']}"
        )
        return self._by_shift(number, "regret", caption, "Regret (skill lost)", rows)

    def best_by_mean_shift(self, number: int) -> Chart:
        rows = []
        for shift, run in self.experiments.by_mean_shift().items():
            scenario = run.scenario
            # The initial hires are blind for the oracle too, and take each candidate's place once.
            blind = scenario.initial_rounds * scenario.population.shares[-1]
            best = run[FREE].values("oracle_hires", "minority") - blind
            share = estimate_mean(best / (scenario.rounds - scenario.initial_rounds))
            rows.append(("Oracle", shift, share or UNDEFINED))
        caption = "How often a round's best candidate is from the minority when the groups differ."
        return self._by_shift(number, "minority-best", caption, "Rounds with a minority candidate best", rows)

    def _by_shift(
        self, number: int, slug: str, caption: str, y_label: str, rows: Iterable[tuple[str, float, Estimate]]
    ) -> Chart:
        x_label = "Minority's mean less the majority's, in each feature"
        part = Panel("points", "", x_label, y_label, percent=slug != "regret"), _estimates(rows)
        settings = premises(self._market(), *(["ucb", "hybrid"] if slug == "regret" else []))
        return self._chart(number, f"{slug}-by-mean-shift", caption, settings, part)

    def _market(self) -> Scenario:
        return self.experiments.lab.scenario("", self.changes)

    def _chart(self, number: int, slug: str, caption: str, settings: str, *parts: Part) -> Chart:
        keys = dict.fromkeys(CURVES_KEY if panel.kind == "curves" else INTERVALS_KEY for panel, _ in parts)
        caption = " ".join(filter(None, [caption, self.setting, *keys, f"Settings: {settings}."]))
        data = pd.concat(
            [rows.assign(panel=panel.title, quantity=panel.y_label) for panel, rows in parts],
            ignore_index=True,
        )
        columns = ["panel", "quantity", "series", "x", "y", "se", "low", "high"]
        return Chart(number, slug, caption, tuple(panel for panel, _ in parts), data[columns])


def _explained(mechanisms: Sequence[str]) -> str:
    """The end of a sentence that lists the mechanisms, and then what each does."""
    phrases = {FREE: FREE, "ucb": "the UCB subsidy", "hybrid": "the hybrid subsidy"}
    names = listed([phrases.get(name) or f"the {NAMES[name]}" for name in mechanisms])
    return " ".join([f"{names}.", *(RULES[name] for name in mechanisms if name in RULES)])


def _estimates(rows: Iterable[tuple[str, float | str, Estimate]]) -> pd.DataFrame:
    cells = [(series, x, found.mean, found.se, found.low, found.high) for series, x, found in rows]
    return pd.DataFrame(cells, columns=["series", "x", "y", "se", "low", "high"])


def _curves(title: str, y_label: str, curves: Mapping[str, pd.DataFrame]) -> Part:
    rows = pd.concat([curve.assign(series=series) for series, curve in curves.items()])
    return Panel("curves", title, "Round", y_label), rows.rename(columns={"round": "x", "mean": "y"})


def _measure(run: Experiment, measure: str, mechanisms: Iterable[str], title: str = "") -> Part:
    # A disparity among the first few blind hires is all chance, and would set the scale.
    first = run.scenario.initial_rounds if measure.endswith("disparity") else 0
    curves = {NAMES[name]: run[name].curve(measure).query(f"round > {first}") for name in mechanisms}
    return _curves(title, AXES[measure], curves)
