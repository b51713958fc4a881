"""Which causes of under-hiring a subsidy cures: the table in docs/causes.md. Usage:

python benchmarks/causes.py
"""

import underlearn as ul

EXAMPLES = ["wrong-prior", "unequal-noise", "discouragement", "private-records"]
EXAMPLES += ["improvement", "biased-ratings", "taste"]

if __name__ == "__main__":
    for example in EXAMPLES:
        result = ul.simulate(ul.Scenario.load(ul.example(example)), curves=False)
        nothing = result.estimate("baseline", "output").mean
        cells = [
            f"{name}: {result.estimate(name, 'under_hired', 'minority').mean:.1%}, "
            f"{result.estimate(name, 'output').mean - nothing:+.0f}"
            for name in result.scenario.mechanisms
        ]
        print(f"| `{example}` |", " | ".join(cells), "|")
