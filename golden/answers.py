"""What every golden model answers with."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]

UNKNOWN, IDENTIFIED, UNCERTAIN = range(3)


class Answers(NamedTuple):
    """One value a vector. Category 0 means that there is nothing to guess from."""

    status: Integers
    category: Integers
