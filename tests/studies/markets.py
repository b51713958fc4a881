"""Small markets for the tests of studies. All have two groups and one feature, so they share kernels."""

from underlearn.market.scenario import Scenario

RULES = """
import underlearn.market.rules.rule
from shrinkage import shrunk


@underlearn.market.rules.rule.rule
def fading(candidate, strength=1.0):
    return strength**0.5 * shrunk(candidate.se)
"""


def market(changes=None, **top_level):
    """The 2020 market, shortened."""
    group = {"mean": 3.0, "sd": 2.0, "coefficients": [1.0]}
    scenario = Scenario(
        rounds=300,
        runs=100,
        market={"noise_sd": 2.0},
        groups={"majority": group | {"candidates": 10}, "minority": group | {"candidates": 2}},
        mechanisms={"baseline": {"rule": "laissez-faire"}, "ucb": {"rule": "ucb"}},
    )
    return scenario.with_changes(changes, **top_level)
