"""Array aliases and the one way that hot loops are compiled."""

import warnings
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy.typing as npt

Array = npt.NDArray[Any]


def compiled[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile with Numba. Never `parallel`: that aborts under threads where libgomp is missing."""
    dispatcher = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        warnings.warn("Every start is slow: set NUMBA_CACHE_DIR to a folder that this user can write", stacklevel=1)
    return cast(FunctionT, dispatcher)
