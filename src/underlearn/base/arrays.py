"""An array type that Pydantic can write to JSON and read back, as a field of a plain dataclass."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

Array = Annotated[
    NDArray[np.float64],
    PlainValidator(lambda numbers: np.asarray(numbers, np.float64)),
    PlainSerializer(lambda array: array.tolist()),
]
