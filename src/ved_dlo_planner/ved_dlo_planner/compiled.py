"""How this package's loops are compiled."""

from numba import njit

# No `fastmath`: with it, code that was just compiled rounds differently from the cache's copy.
compiled = njit(cache=True, error_model="numpy")
