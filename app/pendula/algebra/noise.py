"""Counter-based random numbers: a 32-bit hash of a seed and a counter.

There is no generator to keep, so a run can be rewound, and every back end gives the same numbers.
The hash is Chris Wellons's "lowbias32". Each round is h ← (h xor (h >> shift)) · factor.
"""

from typing import Any

import numpy as np

MIXER = ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1))  # each round's shift and factor
BITS = 23  # kept of the hash. With the half that is added, this is all that an f32 holds exactly.


def uniform(*words: Any) -> Any:
    """Hash whole numbers to a number strictly between 0 and 1.

    Args:
        words: Whole numbers below 2^24, or arrays of them that broadcast together.
    """
    state: Any = np.uint32(1)
    with np.errstate(over="ignore"):
        for word in words:
            state = state ^ np.asarray(word).astype(np.int64).astype(np.uint32)
            for shift, factor in MIXER:
                state = (state ^ (state >> np.uint32(shift))) * np.uint32(factor)
    top_bits = state >> np.uint32(32 - BITS)
    return (top_bits + 0.5) / 2**BITS
