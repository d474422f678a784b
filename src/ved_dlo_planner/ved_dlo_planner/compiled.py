"""How this package's loops are compiled."""

from numba import njit

# Not `fastmath=True`, which assumes that NaN and infinity never occur: limits must catch them.
compiled = njit(cache=True, error_model="numpy", fastmath={"contract", "arcp", "nsz"})
