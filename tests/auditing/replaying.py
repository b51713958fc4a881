"""A plain NumPy backtest of one group-blind regression, written from the docs and sharing no code with it."""

import numpy as np
import pandas as pd


def design_matrix(table, features):
    """An intercept, then whitened columns. A gap is the mean and a flag, and a category is its dummies."""
    parts = []
    for name in features:
        column = table[name]
        if column.dtype.kind in "iuf":
            parts += [column.fillna(column.mean()), column.isna()]
        else:
            parts.append(pd.get_dummies(column, dummy_na=True))
    x = pd.concat(parts, axis=1).to_numpy(float)
    x = x[:, x.std(axis=0) > 0]
    left, singular, _ = np.linalg.svd((x - x.mean(axis=0)) / x.std(axis=0), full_matrices=False)
    white = left[:, singular > 1e-6 * singular[0]] * len(x) ** 0.5
    return np.column_stack([np.ones(len(x)), white])


class Learner:
    """Ridge regression, or for 0/1 outcomes one Laplace step for each row."""

    def __init__(self, width, y):
        self.logistic = np.isin(y, (0, 1)).all()
        self.covariance, self.theta = np.eye(width), np.zeros(width)
        self.theta[0] = np.log(y.mean() / (1 - y.mean())) if self.logistic else y.mean()

    def predict(self, x):
        return 1 / (1 + np.exp(-x @ self.theta)) if self.logistic else x @ self.theta

    def error(self, x, noise_sd):
        """In the units of x·θ, where a logistic firm's bonus is given too."""
        return (1 if self.logistic else noise_sd) * np.sum(x @ self.covariance * x, axis=1) ** 0.5

    def learn(self, rows, outcomes):
        for x, y in zip(rows, outcomes, strict=True):
            p, gain = self.predict(x), self.covariance @ x
            weight = p * (1 - p) if self.logistic else 1
            self.covariance -= np.outer(gain, gain) * weight / (1 + weight * x @ gain)
            self.theta += self.covariance @ x * (y - p)


def fitted_to_all(x, y):
    learner = Learner(x.shape[1], y)
    prior = learner.theta.copy()
    for _ in range(25):
        p = learner.predict(x)
        weights = p * (1 - p) if learner.logistic else np.ones(len(x))
        curvature = x.T @ (weights[:, None] * x) + np.eye(x.shape[1])
        learner.theta += np.linalg.solve(curvature, x.T @ (y - p) - (learner.theta - prior))
    return learner


def replay(x, y, runs, rounds=30, pool=100, openings=10, history=50):
    """Each run's mean outcome, by policy."""
    random, knowing = np.random.default_rng(0), fitted_to_all(x, y)
    noise_sd = np.std(y - knowing.predict(x))
    found = {"do nothing": [], "ucb": [], "full knowledge": []}
    for _ in range(runs):
        teaching, scoring = np.array_split(random.permutation(len(y)), 2)
        start = random.choice(teaching, history)
        pools = [(random.choice(teaching, pool), random.choice(scoring, pool)) for _ in range(rounds)]
        for name, outcomes in found.items():
            learner, selected = knowing if name == "full knowledge" else Learner(x.shape[1], y), []

            def best(rows, learner=learner, bonus=name == "ucb"):
                scores = x[rows] @ learner.theta + bonus * learner.error(x[rows], noise_sd)
                return rows[np.argsort(-scores, kind="stable")[:openings]]

            lessons = start
            for taught, scored in pools:
                if learner is not knowing:
                    learner.learn(x[lessons], y[lessons])
                lessons = best(taught)
                selected.extend(best(scored))
            outcomes.append(y[selected].mean())
    return found
