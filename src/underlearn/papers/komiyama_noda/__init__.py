"""Komiyama and Noda, "On Statistical Discrimination as a Failure of Social Learning", in two versions."""

from functools import partial

from underlearn.papers.komiyama_noda.experiments import FREE, SUBSIDIES, WEAKER_MINORITY, Experiments
from underlearn.papers.komiyama_noda.figures import MarketFigures
from underlearn.papers.komiyama_noda.findings import DISPARITIES, INDEX, SAVING, MarketFindings
from underlearn.papers.komiyama_noda.theorems import NET, RADII, Theorems
from underlearn.papers.lab import Lab
from underlearn.papers.plan import Plan, Step

METHOD = (
    "Ranges in brackets are 95% intervals, and a check is met only if the whole interval is where the claim "
    "needs it; it is unclear if only part is. The limits are our reading of the paper's words. "
    "A slope b means growth as N^b in the number of rounds N. The theorems allow any power of log N, so a "
    "slope past its limit is only unclear until it nears the next order among 1, √N and N. A simulation "
    "supports a rate over the rounds that it covers, and proves nothing about the limit."
)
JOURNAL_SOURCE = (
    "The experiments follow the authors' published code; the journal's text was not consulted. Theorems, "
    "remarks and sections are those of the 2020 paper, tested again in the journal's five-feature market, so "
    "a verdict here is not one on the journal's wording."
)
ONE_STAGE, TWO_STAGES = (FREE, *SUBSIDIES), (FREE, "rooney", "temporary-rooney")
INDEX_BILLS = (("ucb", INDEX), ("hybrid", INDEX))
SMALL_BILLS = (("hybrid", INDEX), ("ucb", SAVING), ("hybrid", SAVING))


def working_paper(lab: Lab) -> Plan:
    """The 2020 paper: one feature."""
    experiments = Experiments(lab, interview_sds=(0, 0.6, 1.2, 1.8, 2.4), blind_starts=(10, 20, 50, 100))
    figures, theorems, findings = MarketFigures(experiments), Theorems(lab), MarketFindings(experiments)
    steps: list[Step] = [
        partial(figures.hires_and_regret, 2, FREE, "ucb"),
        partial(figures.hires_and_regret, 3, *SUBSIDIES),
        partial(figures.bills, 4, "subsidies", (False, INDEX_BILLS), (False, SMALL_BILLS)),
        partial(figures.bills, 5, "subsidies-long-run", (True, SMALL_BILLS)),
        partial(figures.rooney_lock_out, 6, with_regret=True),
        partial(figures.measure, 7, "regret", *TWO_STAGES),
        partial(figures.lock_out_by_majority_size, 1),
        partial(figures.blind_starts, 8),
        theorems.no_context,
        theorems.balanced,
        theorems.imbalanced,
        *_subsidy_theorems(theorems),
        theorems.imbalanced_interviews,
        theorems.rooney_constrained,
        partial(theorems.rooney_constrained, NET),
        theorems.rooney_unconstrained,
        findings.thresholds,
        theorems.epsilon_greedy,
        *(partial(theorems.coverage, radius) for radius in RADII),
        *_section_8(findings),
    ]
    return Plan("Komiyama and Noda (2020)", (METHOD,), steps)


def journal_version(lab: Lab) -> Plan:
    """The version in Management Science: five features. Theorems 1, 3 and 10 are about other markets."""
    experiments = Experiments(lab, interview_sds=(0, 1.5, 3, 4.5, 6), blind_starts=(10, 15, 20, 50))
    figures, theorems, findings = MarketFigures(experiments), Theorems(lab), MarketFindings(experiments)
    weaker = MarketFigures(experiments, WEAKER_MINORITY, "Here the minority's features have mean 1, not 1.5.")
    steps: list[Step] = [
        partial(figures.measure, 2, "regret", FREE, "ucb"),
        partial(figures.measure, 3, "regret", *SUBSIDIES),
        partial(figures.bills, 4, "index-subsidies-long-run", (True, INDEX_BILLS)),
        partial(figures.measure, 5, DISPARITIES[0], *ONE_STAGE),
        partial(figures.measure, 6, DISPARITIES[1], *ONE_STAGE),
        partial(figures.measure, 8, "regret", *TWO_STAGES),
        partial(figures.measure, 9, DISPARITIES[0], *TWO_STAGES),
        partial(figures.measure, 10, DISPARITIES[1], *TWO_STAGES),
        partial(figures.bills, 11, "cost-saving-subsidies", (False, SMALL_BILLS), (True, SMALL_BILLS)),
        partial(figures.thresholds, 12, "regret"),
        partial(figures.thresholds, 13, INDEX),
        partial(weaker.measure, 18, "regret", FREE, "ucb"),
        partial(weaker.measure, 19, "regret", *SUBSIDIES),
        partial(weaker.measure, 20, INDEX, *SUBSIDIES),
        partial(figures.lock_out_by_majority_size, 1),
        partial(figures.rooney_lock_out, 7, with_regret=False),
        partial(figures.blind_starts, 14),
        partial(figures.regret_by_mean_shift, 15),
        partial(figures.best_by_mean_shift, 16),
        partial(weaker.lock_out_by_majority_size, 17),
        theorems.balanced,
        *_subsidy_theorems(theorems),
        theorems.rooney_constrained,
        partial(theorems.rooney_constrained, NET),
        theorems.rooney_unconstrained,
        findings.fair_and_efficient,
        findings.thresholds,
        *(partial(theorems.coverage, radius) for radius in RADII),
        *_section_8(findings),
        findings.weaker_minority,
    ]
    return Plan("Komiyama and Noda (journal version)", (JOURNAL_SOURCE, METHOD), steps)


def _subsidy_theorems(theorems: Theorems) -> list[Step]:
    return [
        theorems.ucb_regret,
        theorems.ucb_index,
        theorems.ucb_cost_saving,
        theorems.hybrid_subsidies,
        theorems.hybrid_regret,
        theorems.hybrid_bills,
    ]


def _section_8(findings: MarketFindings) -> list[Step]:
    return [
        findings.population_ratio,
        findings.laissez_faire,
        findings.ucb,
        findings.hybrid,
        findings.index_bills,
        findings.cost_saving_bills,
        findings.long_run_bills,
        findings.interviews,
        findings.rooney,
        findings.rooney_cost,
        findings.temporary_rooney,
        findings.blind_start,
    ]
