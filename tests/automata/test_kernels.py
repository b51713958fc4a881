"""How the kernels see memory, and that each is compiled once."""

import numpy as np
import pytest

from tests.automata.cases import random_problem
from underlearn.automata import solve
from underlearn.automata.kernel.backup import back_up
from underlearn.automata.kernel.boxes import examine_halves
from underlearn.automata.kernel.chain import follow_once
from underlearn.automata.kernel.climb import ascend, rewire
from underlearn.automata.kernel.merging import branch_out
from underlearn.automata.kernel.views import Floats2
from underlearn.base.structs import Struct


class Table(Struct):
    cells: Floats2


@pytest.mark.parametrize("cells", [np.ones(3), np.ones((2, 3), np.float32), np.ones((2, 3)).T])
def test_an_array_that_a_kernel_would_misread_is_refused(cells):
    with pytest.raises(TypeError, match="does not fit"):
        Table(cells=cells)


def test_no_shape_or_option_compiles_a_kernel_again():
    for worlds, options in [
        (1, {"deterministic": True}),
        (3, {"random_arms": True}),
        (130, {"arrow_cost": 1e-3}),
    ]:
        solve(random_problem(0, worlds=worlds, mirrored=True), 2, effort=0.01, **options)
    kernels = ascend, rewire, examine_halves, follow_once, back_up, branch_out
    assert [len(kernel.signatures) for kernel in kernels] == [1] * 6
