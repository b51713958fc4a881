# The public names. Type checkers read this list, and so does `__init__.py`.
from .automaton import Automaton as Automaton
from .diagram import Diagram as Diagram
from .evaluation import Evaluation as Evaluation
from .evaluation import evaluate as evaluate
from .frontiers import Frontier as Frontier
from .frontiers import frontier as frontier
from .problem import Arm as Arm
from .problem import Problem as Problem
from .problem import World as World
from .solution import Solution as Solution
from .solver import solve as solve
from .yardsticks import Yardstick as Yardstick
from .yardsticks import bayes_value as bayes_value
from .yardsticks import myopic_value as myopic_value
