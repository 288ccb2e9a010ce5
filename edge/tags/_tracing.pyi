import numpy as np
from numpy.typing import NDArray

def expect(
    answers: NDArray[np.uint8],
    starts: NDArray[np.int64],
    skills: NDArray[np.int64],
    parameters: NDArray[np.float64],
    before: NDArray[np.float64],
    counts: NDArray[np.float64],
) -> None:
    """Fills in the mastery `before` each answer, and adds to each parameter's expected successes and trials."""
