"""Keep the service's memory near what it needs. Left alone, glibc's heaps only ratchet up."""

import ctypes
import platform
import time
from threading import Thread

_M_ARENA_MAX = -8
_TRIM_EVERY_S = 10.0  # seldom enough that frames reuse their pages


def keep_heap_small() -> None:
    """Call it before other threads start."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 1)  # or each thread keeps a heap as large as the most that it ever needed

    def trim() -> None:
        while True:
            time.sleep(_TRIM_EVERY_S)
            libc.malloc_trim(0)  # free pages below a block in use go back only on request

    Thread(target=trim, name="heap", daemon=True).start()
