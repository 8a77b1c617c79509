"""Random numbers without state: a 32-bit hash of the seed and a counter, the same on every back end."""

from typing import Any

import numpy as np

# Chris Wellons's "lowbias32" mixer: shift-xor, then multiply.
MIXER = ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1))
BITS = 23  # with the half that is added, all that an f32 holds exactly


def uniform(*words: Any) -> Any:
    """A number strictly between 0 and 1 from whole numbers below 2^24."""
    state: Any = np.uint32(1)
    with np.errstate(over="ignore"):
        for word in words:
            state = state ^ np.asarray(word).astype(np.int64).astype(np.uint32)
            for shift, factor in MIXER:
                state = (state ^ (state >> np.uint32(shift))) * np.uint32(factor)
    return ((state >> np.uint32(32 - BITS)) + 0.5) / 2**BITS
