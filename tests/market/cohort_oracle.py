"""The oracle for cohorts: every choice is a sort, and ties go to the first listed."""

import math

import numpy as np

from tests.market.oracle import TOTALS, Employers, Planner, World, by_group, measures, shortlist


def top(scores, among, seats, floor=-np.inf):
    ranked = sorted(among, key=lambda k: (-scores[k], k))
    return [k for k in ranked if scores[k] > floor][:seats]


class Hiring:
    """One mechanism's view of one round."""

    def __init__(self, scenario, current):
        market = scenario.market
        self.scenario, self.current, self.everyone = scenario, current, list(range(len(current.groups)))
        self.cutoff = -np.inf if market.cutoff is None else market.cutoff
        cap = market.openings or (1 if market.cutoff is None else np.inf)
        self.seats = min(cap, len(self.everyone))
        self.usual_seats = min(cap, scenario.population.candidates.sum())
        self.finalists, self.revealed = market.finalists, current.interview * bool(market.finalists)

    def choose(self, scores, protected=()):
        """The finalists, who are everyone in one stage, and the hires."""
        seen = (
            shortlist(scores, self.current.groups, self.finalists, protected)
            if self.finalists
            else self.everyone
        )
        return seen, top(scores + self.revealed, seen, self.seats, self.cutoff)

    def in_waves(self, firms, bonuses_now, values, among, seats, floor):
        """Those seated, and the bonus that each was last offered."""
        seated, offered, wave = [], bonuses_now(), 0
        while True:
            waiting = [k for k in among if k not in seated]
            offered[waiting] = bonuses_now()[waiting]
            scores = values + offered
            contenders = top(scores, waiting, seats - len(seated), floor)
            bar = max([floor, *(scores[k] for k in waiting if k not in contenders)])
            new = [k for k in contenders if values[k] > bar]
            new += [k for k in contenders if k not in new][: int(1.25 ** (wave - 1))]
            seated += new
            if len(new) == len(contenders):
                firms.refresh()
                return seated, offered
            for k in new:
                firms.anticipate(firms.stacked(self.current.groups[k], self.current.features[k]))
            wave += 1

    def named(self, mechanism, predicted, free, hires):
        """Whom a mandate seats."""
        current = self.current
        if mechanism.rule == "blind":
            return top(current.draws, self.everyone, self.seats)
        if mechanism.rule == "epsilon-greedy":
            seats = min(math.ceil(mechanism.epsilon * self.usual_seats - current.coin), self.seats)
            return top(current.draws, set(self.everyone) - set(free), seats)
        shares = mechanism.fraction * self.scenario.population.shares
        if mechanism.shares is not None:
            shares = np.array([mechanism.shares.get(name, 0) for name in self.scenario.groups])
        owed = (
            shares * (hires.sum() + len(top(predicted, self.everyone, self.seats, self.cutoff)))
            - hires
            + 1e-6
        )
        queue = top(predicted + self.revealed, free, len(free))
        queue += top(predicted, set(self.everyone) - set(free), len(self.everyone))
        claimants = [
            k
            for group, count in enumerate(owed)
            for k in [k for k in queue if current.groups[k] == group][: max(0, int(count))]
        ]
        return sorted(claimants, key=lambda k: (-owed[current.groups[k]], -predicted[k], k))[: self.seats]

    def value(self, firms):
        groups = self.current.groups
        return firms.predict(groups, self.current.features) + by_group(self.scenario, "taste")[groups]

    def decide(self, planner, firms, protected, number, rounds_left):
        """The hires, the index bill and the cost-saving bill."""
        mechanism, hires = planner.mechanism if planner.acts(number) else None, planner.hires
        current, rule, predicted = self.current, mechanism.rule if mechanism else None, self.value(firms)
        values, openings_left = predicted + self.revealed, rounds_left * self.usual_seats

        def bonuses_now():
            return planner.bonuses(firms, current, number, openings_left)

        bonuses = bonuses_now() if mechanism else np.zeros(len(predicted))
        seen, hired = self.choose(predicted + bonuses, protected if rule == "rooney" else ())
        if rule == "information":
            if self.finalists:
                seen = self.in_waves(firms, bonuses_now, predicted, self.everyone, self.finalists, -np.inf)[0]
            hired, bonuses = self.in_waves(firms, bonuses_now, values, seen, self.seats, self.cutoff)
        if mandate := rule in ("blind", "epsilon-greedy", "quota"):
            named = self.named(mechanism, predicted, hired, hires)
            hired = named + top(values, set(seen) - set(named), self.seats - len(named), self.cutoff)
        alternative = max([self.cutoff, *(values[k] for k in seen if k not in hired)])
        least = np.maximum(alternative - values[hired], 0).sum()
        return hired, least if mandate else bonuses[hired].sum(), least


def play_cohorts(scenario, name, rounds):
    """One mechanism's `hired` positions by round, final `estimate`, and every measure."""
    mechanism, market, names = scenario.mechanisms[name], scenario.market, list(scenario.groups)
    employers, world = Employers(scenario, mechanism), World(scenario)
    protected = [names.index(group) for group in getattr(mechanism, "protected", None) or names]
    totals, counts, everyone_hired = dict.fromkeys(TOTALS, 0.0), np.zeros((6, len(names))), []
    later_outcomes, planner = np.zeros(len(names)), Planner(scenario, mechanism, totals, counts)

    for number, usual in enumerate(rounds, 1):
        (current, q), firms = world.meet(number, usual), employers.in_round(number)
        hiring = Hiring(scenario, current)
        initial = [] if current.forced is None else [current.forced]
        hired = oracle = initial
        if initial and market.count_initial:
            predicted = hiring.value(firms)
            totals["regret"] += q.max() - q[current.forced]
            totals["cost_saving_subsidy"] += predicted.max() - predicted[current.forced]
        if not initial:
            hired, index, least = hiring.decide(planner, firms, protected, number, len(rounds) - number)
            oracle, gain = hiring.choose(q)[1], q + hiring.revealed - (market.cutoff or 0)
            totals["index_subsidy"] += index
            totals["cost_saving_subsidy"] += least
            totals["output"] += gain[hired].sum()
            totals["regret"] += gain[oracle].sum() - gain[hired].sum()
            totals["constrained_regret"] += gain[hiring.choose(q, protected)[1]].sum() - gain[hired].sum()
            later_outcomes += np.bincount(current.groups[hired], q[hired], len(names))

        positives = top(q + current.interview, hiring.everyone, hiring.seats, hiring.cutoff)
        counted = hired, oracle, initial, hiring.everyone, positives, list(set(hired) & set(positives))
        counts += [np.bincount(current.groups[people], minlength=len(names)) for people in counted]
        everyone_hired.append(sorted(map(int, hired)))
        planner.note(firms, current, number, hired)
        employers.learn(number, current, hired)
        world.react(current, hired)

    estimate = employers.in_round(len(rounds) + 1).estimate
    found = {"hired": everyone_hired, "estimate": estimate, "later_outcomes": later_outcomes}
    return found | measures(planner, totals, counts, len(rounds))
