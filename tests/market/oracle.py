"""The market as its definition reads: slow, obvious, and sharing no arithmetic with the engine.

Beliefs come from solving the normal equations afresh in every round, over all groups' coefficients at once.
"""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
from scipy.special import expit

TOTALS = ["regret", "constrained_regret", "index_subsidy", "cost_saving_subsidy", "output"]


@dataclass
class Round:
    groups: np.ndarray
    features: np.ndarray
    interview: np.ndarray
    skill: np.ndarray
    forced: int | None = None
    draws: np.ndarray | None = None
    coin: float | None = None
    publication: np.ndarray | None = None
    luck: tuple | None = None
    """Each candidate's standard normal and uniform, which make the skill where that is None."""


def by_group(scenario, key, default=0.0):
    values = [getattr(group, key) for group in scenario.groups.values()]
    return np.array([default if value is None else value for value in values])


class World:
    """The truth in each round, and how far each group's features have fallen."""

    def __init__(self, scenario):
        self.scenario, self.hope = scenario, np.ones(len(scenario.groups))

    def towards(self, key, at, normal):
        low = getattr(list(self.scenario.groups.values())[at].response, key, None)
        return normal if low is None else low + min(self.hope[at], 1) * (normal - np.array(low))

    def truth(self, number):
        rows = self.scenario.population.coefficients.copy()
        for at, group in enumerate(self.scenario.groups.values()):
            if group.change and number >= group.change.round:
                rows[at] = group.change.coefficients
        return np.array([self.towards("coefficients", at, row) for at, row in enumerate(rows)])

    def meet(self, number, usual):
        """The round as this world presents it, and each candidate's q. Everybody keeps their luck."""
        scenario, groups, means = self.scenario, usual.groups, self.scenario.population.means
        if scenario.has_real_outcomes:
            return usual, usual.skill
        fallen = means - np.array([self.towards("mean", at, mean) for at, mean in enumerate(means)])
        current = replace(usual, features=usual.features - fallen[groups])
        score = (current.features * self.truth(number)[groups]).sum(axis=1)
        q = expit(score) if is_binary(scenario) else score
        if usual.skill is None:
            normal, chance = usual.luck
            noise = by_group(scenario, "noise_sd", scenario.market.noise_sd)[groups] * normal
            current.skill = 1.0 * (chance < q) if is_binary(scenario) else q + usual.interview + noise
        return current, q

    def react(self, current, hired):
        if current.forced is None and len(hired):
            shares = np.bincount(current.groups[hired], minlength=len(self.hope)) / len(hired)
            rates = [group.response.rate if group.response else 0 for group in self.scenario.groups.values()]
            self.hope += np.array(rates) * (shares / self.scenario.population.shares - self.hope)


class Employers:
    """The firms, which take turns. Each hears of its own hires, and of initial or published ones."""

    def __init__(self, scenario, mechanism):
        self.learning = scenario.learning.overridden(mechanism.learning)
        self.all = [Firms(scenario, mechanism) for _ in range(self.learning.firms or 1)]

    def in_round(self, number):
        return self.all[(number - 1) % len(self.all)]

    def learn(self, number, current, hired):
        for firm in self.all:
            hears_all = firm is self.in_round(number) or current.forced is not None
            firm.learn(
                current, [k for k in hired if hears_all or current.publication[k] < self.learning.sharing]
            )


class Planner:
    """Whether a mechanism acts, and what it pays. A user's rule is called as a plain function."""

    def __init__(self, scenario, mechanism, totals, counts):
        self.scenario, self.mechanism, self.totals, self.hires = scenario, mechanism, totals, counts[0]
        self.last_hire, self.rule = np.zeros(len(scenario.groups)), getattr(mechanism, "code", None)
        self.memory, self.pending = [getattr(self.rule, "memory", None)] * len(scenario.groups), []

    def bill(self):
        return self.totals["index_subsidy" if self.scenario.market.finalists else "cost_saving_subsidy"]

    def acts(self, number):
        mechanism = self.mechanism
        in_time = (mechanism.start or 1) <= number <= (mechanism.until or number)
        return in_time and (mechanism.budget is None or self.bill() < mechanism.budget)

    def bonuses(self, firms, current, number, openings_left):
        pairs = list(zip(current.groups, current.features, strict=True))
        if not self.rule:
            bonuses = np.zeros(len(pairs))
            for group in np.unique(current.groups):
                mine = current.groups == group
                state = firms, group, current.features[mine], openings_left, self.hires[group]
                bonuses[mine] = bonus(self.scenario, self.mechanism, *state)
            return bonuses
        predicted = firms.predict(current.groups, current.features)
        candidates = [
            SimpleNamespace(
                predicted=own,
                se=firms.se(group, x),
                best=predicted.max(),
                rank=1 + (predicted > own).sum(),
                bill=self.bill(),
                since_hire=number - self.last_hire[group],
                memory=self.memory[group],
            )
            for own, (group, x) in zip(predicted, pairs, strict=True)
        ]
        return np.array([self.rule.bonus(candidate) for candidate in candidates], float)

    def note(self, firms, current, number, hired):
        """Call it before the firms learn."""
        self.last_hire[current.groups[hired]] = number
        if not (self.rule and self.rule.update):
            return
        predicted = firms.predict(current.groups, current.features)
        self.pending.append(
            [
                SimpleNamespace(
                    outcome=current.skill[k] + firms.rating_bias[current.groups[k]],
                    predicted=predicted[k],
                    se=firms.se(current.groups[k], current.features[k]),
                    group=current.groups[k],
                    round=number,
                    initial=current.forced is not None,
                )
                for k in sorted(hired)
            ]
        )
        for hire in self.pending.pop(0) if len(self.pending) > firms.learning.delay else []:
            hire.memory = self.memory[hire.group]
            self.memory[hire.group] = self.rule.update(hire)


class Firms:
    """The posterior over the groups' stacked coefficients."""

    def __init__(self, scenario, mechanism):
        self.groups, self.d = scenario.population.coefficients.shape
        self.learning = learning = scenario.learning.overridden(mechanism.learning)
        self.rating_bias, noise = by_group(scenario, "rating_bias"), scenario.market.noise_sd
        self.precision = (noise / by_group(scenario, "noise_sd", noise)) ** 2
        whole = np.diag(np.broadcast_to(1 / np.array(learning.ridge), self.d))
        together, apart = np.ones((self.groups, self.groups)), np.eye(self.groups)
        self.prior = np.kron(together if learning.pooling or learning.group_blind else apart, whole)
        if learning.pooling:
            self.prior += np.kron(apart, np.diag(np.broadcast_to(learning.deviation_sd, self.d) ** 2))
        common = learning.group_blind or "prior_mean" in (
            mechanism.learning.stated() if mechanism.learning else ()
        )
        priors = [
            learning.prior_mean if common or group.prior_mean is None else group.prior_mean
            for group in scenario.groups.values()
        ]
        self.prior_mean = np.concatenate([np.broadcast_to(prior, self.d) for prior in priors])
        history = scenario.data.history if scenario.data else {}
        self.history = [
            (self.stacked(group, row[:-1]), row[-1], self.precision[group])
            for group, name in enumerate(scenario.groups)
            for row in history.get(name, [])
        ]
        self.logistic = learning.model == "logistic"
        self.noise_sd = 1.0 if self.logistic else scenario.market.noise_sd
        self.waiting, self.known = [], []
        self.refresh()

    def stacked(self, group, x):
        row = np.zeros((self.groups, self.d))
        row[group] = x
        return row.ravel()

    def predict(self, groups, features):
        score = (features * self.estimate[groups]).sum(axis=1)
        return expit(score) if self.logistic else score

    def se(self, group, x):
        row, score = self.stacked(group, x), x @ self.estimate[group]
        width = np.sqrt(row @ self.covariance @ row)
        return expit(score + width) - expit(score) if self.logistic else width * self.noise_sd

    def weight(self, row):
        """How much an outcome at these stacked features counts."""
        chance = expit(row @ self.estimate.ravel())
        return (
            max(chance * (1 - chance), 1e-12)
            if self.logistic
            else self.precision[np.abs(row).argmax() // self.d]
        )

    def learn(self, current, hired):
        """End a round. Its hires are seen after the delay, group by group, and the oldest are forgotten."""
        order = sorted(hired, key=lambda k: (current.groups[k], k))
        recorded = (
            current.skill
            + self.rating_bias[current.groups]
            - self.learning.subtract_interview * current.interview
        )
        self.waiting.append(
            [(self.stacked(current.groups[k], current.features[k]), recorded[k]) for k in order]
        )
        if len(self.waiting) > self.learning.delay:
            self.known.append([])
            for row, outcome in self.waiting.pop(0):
                weight, score = self.weight(row), row @ self.estimate.ravel()
                response = score + (outcome - expit(score)) / weight if self.logistic else outcome
                self.known[-1].append((row, response, weight))
                if self.logistic:
                    self.refresh()
        self.known = self.known[-(self.learning.window or 0) :]
        self.refresh()

    def anticipate(self, row):
        """Shrink the covariance as this hire's outcome will. `refresh` undoes it."""
        gain = self.covariance @ row
        self.covariance = self.covariance - np.outer(gain, gain) / (1 / self.weight(row) + row @ gain)

    def refresh(self):
        seen = self.history + [hire for hires in self.known for hire in hires]
        rows, outcomes, weights = ([hire[part] for hire in seen] for part in range(3))
        x = np.reshape(rows, (len(seen), self.groups * self.d)) * np.sqrt(weights)[:, None]
        y = outcomes * np.sqrt(weights)
        self.gram = x.T @ x
        self.covariance = np.linalg.solve(np.eye(len(self.prior)) + self.prior @ self.gram, self.prior)
        stacked = self.prior_mean + self.covariance @ x.T @ (y - x @ self.prior_mean)
        self.estimate = stacked.reshape(self.groups, self.d)

    def log_det(self, group):
        own = slice(group * self.d, (group + 1) * self.d)
        if self.learning.group_blind:
            return np.linalg.slogdet(np.eye(len(self.prior)) + self.prior @ self.gram)[1]
        assert not self.learning.pooling, "use a numeric radius with pooling"
        return np.linalg.slogdet(np.eye(self.d) + self.prior[own, own] @ self.gram[own, own])[1]


def is_binary(scenario):
    return scenario.market.outcome == "binary" or bool(scenario.data and scenario.data.binary)


def radius(scenario, mechanism, firms, group):
    sigma, d = firms.noise_sd, firms.d
    if not isinstance(mechanism.radius, str):
        return mechanism.radius * sigma
    big_l = firms.log_det(group) / 2 + np.log(1 / mechanism.delta)
    bound = mechanism.norm_bound
    if bound is None:
        bound = max(np.linalg.norm(theta) for theta in scenario.population.coefficients)
    bias = np.sqrt(np.max(firms.learning.ridge)) * bound
    return {
        "authors": sigma * np.sqrt(2 * big_l / d),
        "theorem": sigma * np.sqrt(d * big_l) + bias,
        "abbasi-yadkori": sigma * np.sqrt(2 * big_l) + bias,
    }[mechanism.radius]


def bonus(scenario, mechanism, firms, group, x, openings_left, hires):
    """The bonuses of one group's candidates, whose features are the rows of x."""
    amount = rules_amount(scenario, mechanism, firms, group, x, openings_left, hires)
    if firms.logistic and mechanism.rule != "flat":
        return expit(x @ firms.estimate[group] + amount) - expit(x @ firms.estimate[group])
    return amount


def rules_amount(scenario, mechanism, firms, group, x, openings_left, hires):
    if mechanism.rule not in ("ucb", "hybrid", "information", "flat"):
        return 0.0
    own, theta = slice(group * firms.d, (group + 1) * firms.d), firms.estimate[group]
    width = np.sqrt((x @ firms.covariance[own, own] * x).sum(axis=1))
    spread = np.sqrt(max(theta @ scenario.population.covariances[group] @ theta, 0))
    if mechanism.rule in ("ucb", "hybrid"):
        amount = radius(scenario, mechanism, firms, group) * width
        return amount if mechanism.rule == "ucb" else amount * (amount > mechanism.threshold * spread)
    if mechanism.rule == "information":
        se, to_come = firms.noise_sd * width, scenario.population.shares[group] * openings_left
        price = 1.5 * se**2 / spread * to_come / (to_come + hires + 1) if spread else np.inf
        return mechanism.strength * np.minimum(price, se * np.sqrt(2 * np.log(1 + to_come)))
    return mechanism.amount * (list(scenario.groups)[group] in mechanism.groups)


def shortlist(scores, groups, finalists, protected):
    ranked = list(np.argsort(-scores, kind="stable"))
    seated = [next(k for k in ranked if groups[k] == group) for group in protected if group in groups]
    return sorted((seated + [k for k in ranked if k not in seated])[:finalists])


def choose(scores, current, finalists, protected=()):
    if not finalists:
        return int(np.argmax(scores))
    seated = shortlist(scores, current.groups, finalists, protected)
    return seated[int(np.argmax((scores + current.interview)[seated]))]


def owed_candidates(scenario, mechanism, current, number, hires):
    """The candidates of the group that is furthest below its quota, if one is a whole hire below."""
    shares = mechanism.fraction * scenario.population.shares
    if mechanism.shares is not None:
        shares = np.array([mechanism.shares.get(name, 0) for name in scenario.groups])
    owed = (shares * number - hires)[current.groups]
    return np.flatnonzero((owed == owed.max()) & (owed > 1 - 1e-9))


def spread_of_rates(parts, wholes):
    return np.ptp([part / whole if whole else 0.0 for part, whole in zip(parts, wholes, strict=True)])


def play(scenario, name, rounds):
    """One mechanism's `hired` positions, final `estimate`, and every measure."""
    mechanism, market, names = scenario.mechanisms[name], scenario.market, list(scenario.groups)
    employers, world = Employers(scenario, mechanism), World(scenario)
    protected = [names.index(group) for group in getattr(mechanism, "protected", None) or names]
    totals = dict.fromkeys(TOTALS, 0.0)
    counts = np.zeros((6, len(names)))
    hires, oracle_hires, initial, applicants, positives, true_positives = counts
    hired, planner = [], Planner(scenario, mechanism, totals, counts)

    for number, usual in enumerate(rounds, 1):
        (current, q), firms = world.meet(number, usual), employers.in_round(number)
        if not len(current.groups):
            hired.append(-1)
            planner.note(firms, current, number, [])
            employers.learn(number, current, [])
            continue
        predicted = (
            firms.predict(current.groups, current.features) + by_group(scenario, "taste")[current.groups]
        )
        if current.forced is not None:
            hire = oracle = current.forced
            initial[current.groups[hire]] += 1
            if market.count_initial:
                totals["regret"] += q.max() - q[hire]
                totals["cost_saving_subsidy"] += predicted.max() - predicted[hire]
        else:
            active = planner.acts(number)
            bonuses = active * planner.bonuses(firms, current, number, len(rounds) - number)
            seats = protected if active and mechanism.rule == "rooney" else ()
            hire = choose(predicted + bonuses, current, market.finalists, seats)
            paid, revealed = bonuses[hire], current.interview * bool(market.finalists)
            if active and mechanism.rule == "quota":
                owed = owed_candidates(scenario, mechanism, current, number, hires)
                free, hire = hire, int(owed[np.argmax(predicted[owed])]) if len(owed) else hire
                paid = max(0, (predicted + revealed)[free] - (predicted + revealed)[hire])
            oracle, value = choose(q, current, market.finalists), q + revealed
            totals["regret"] += value[oracle] - value[hire]
            totals["index_subsidy"] += paid
            totals["output"] += value[hire]
            if market.finalists:
                totals["constrained_regret"] += (
                    value[choose(q, current, market.finalists, protected)] - value[hire]
                )
            else:
                totals["cost_saving_subsidy"] += predicted.max() - predicted[hire]

        group, positive = current.groups[hire], int(np.argmax(q + current.interview))
        hired.append(hire)
        hires[group] += 1
        oracle_hires[current.groups[oracle]] += 1
        applicants += np.bincount(current.groups, minlength=len(names))
        positives[current.groups[positive]] += 1
        true_positives[group] += hire == positive
        planner.note(firms, current, number, [hire])
        employers.learn(number, current, [hire])
        world.react(current, [hire])

    estimate = employers.in_round(len(rounds) + 1).estimate
    return {"hired": hired, "estimate": estimate} | measures(planner, totals, counts, len(rounds))


def measures(planner, totals, counts, rounds):
    scenario, mechanism = planner.scenario, planner.mechanism
    hires, oracle_hires, initial, applicants, positives, true_positives = counts
    market, protected = scenario.market, getattr(mechanism, "protected", None) or scenario.groups
    if len(protected) > (market.finalists or 0):
        totals["constrained_regret"] = np.nan
    if market.finalists and mechanism.rule not in ("laissez-faire", "rooney"):
        totals["cost_saving_subsidy"] = np.nan
    later, oracle_later = hires - initial, oracle_hires - initial
    return totals | {
        "demographic_disparity": spread_of_rates(hires, applicants),
        "equalized_odds_disparity": spread_of_rates(true_positives, positives)
        + spread_of_rates(hires - true_positives, applicants - positives),
        "hires": hires,
        "later_hires": later,
        "oracle_hires": oracle_hires,
        "never_hired": later == 0,
        "dropped": planner.last_hire <= rounds / 2,
        "last_hire": planner.last_hire,
        "under_hired": np.where(oracle_later >= 10, later < oracle_later / 2, np.nan),
    }
