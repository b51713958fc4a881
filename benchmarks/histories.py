"""Simulated selection histories with a known truth. Run it to make the bundled `locked-out.csv` again:

python benchmarks/histories.py > src/underlearn/examples/tables/locked-out.csv
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from underlearn.market.scenario import Scenario
from underlearn.market.trace import trace


@dataclass
class World:
    """Groups g0, g1, … with Gaussian features, and noise of sd 1 (or a logistic truth)."""

    shares: np.ndarray
    means: np.ndarray
    coefficients: np.ndarray
    """A row per group: the intercept, then the slopes."""
    binary: bool = False

    @classmethod
    def draw(cls, random, level_gap, slope_gap, binary):
        groups, d = random.choice([2, 2, 4]), random.choice([2, 5])
        shares = random.uniform(0.08, 0.25, groups)
        shares[0] = 1 - shares[1:].sum()
        slopes = random.normal(size=d)
        slopes *= np.exp(random.uniform(np.log(0.3), np.log(2))) / np.linalg.norm(slopes)
        gaps = random.normal(size=(groups, d + 1)) * [level_gap, *[slope_gap] * d]
        # On the scale of log-odds, the noise of a 0/1 outcome is about twice as wide.
        coefficients = (np.append(0, slopes) + gaps) * (2 if binary else 1)
        return cls(shares, random.normal(0, 0.15, (groups, d)), coefficients, binary)

    @property
    def features(self):
        return [f"x{j + 1}" for j in range(self.means.shape[1])]

    def people(self, rows, random):
        """This many of each group, with their true `index` and `expected` outcome, and an outcome `y`."""
        group = np.repeat(np.arange(len(rows)), rows)
        x = self.means[group] + random.normal(size=(len(group), len(self.features)))
        index = self.coefficients[group, 0] + np.vecdot(x, self.coefficients[group, 1:])
        expected = special.expit(index) if self.binary else index
        y = (random.random(len(x)) < expected) * 1.0 if self.binary else index + random.normal(size=len(x))
        columns = {"group": [f"g{code}" for code in group], "index": index, "expected": expected, "y": y}
        return pd.DataFrame(x, columns=self.features).assign(**columns)

    def grown(self, rounds, seed):
        """The hires of firms that took the best predicted of ten, after three blind hires per group."""
        groups = {
            f"g{at}": {
                "candidates": 10 * share,
                "mean": [1, *mean],
                "sd": [0] + [1] * len(mean),
                "coefficients": own,
            }
            for at, (share, mean, own) in enumerate(
                zip(self.shares, self.means, self.coefficients, strict=True)
            )
        }
        market = {"noise_sd": 1.0, "arrivals": "poisson", "initial_hires": dict.fromkeys(groups, 3)}
        run = trace(Scenario(rounds=rounds, seed=seed, market=market, groups=groups), 0)
        hires = run.candidates.query("hired")
        x = hires[[f"x{j + 2}" for j in range(len(self.features))]].to_numpy()
        outcomes = run.rounds["skill"].dropna().to_numpy()
        return pd.DataFrame(x, columns=self.features).assign(group=hires["group"].to_numpy(), y=outcomes)


def locked_out():
    """A history in which one of two identical groups is never hired after its blind start."""
    world = World(np.array([0.75, 0.25]), np.zeros((2, 2)), np.array([[0, 0.4, 0.3]] * 2))
    hires = world.grown(300, seed=58)
    return pd.DataFrame(
        {
            "school": hires["group"].map({"g0": "university", "g1": "bootcamp"}),
            "test_score": (70 + 8 * hires["x1"]).round(1),
            "experience": (6 + 1.5 * hires["x2"]).round(1),
            "performance": (60 + 10 * hires["y"]).round(1),
        }
    )


if __name__ == "__main__":
    print(locked_out().to_csv(index=False), end="")
