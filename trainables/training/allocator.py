"""Keeping the memory that one step on a CPU frees, for the next."""

import ctypes
import sys

# From glibc's malloc.h.
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
LIMITS = {
    M_TRIM_THRESHOLD: 2**31 - 1,
    M_TOP_PAD: 64 << 20,  # The size of a thread's heaps, which are otherwise dropped when empty.
    M_MMAP_THRESHOLD: 256 << 20,
}


def keep_freed_memory() -> None:
    """By default it goes back to the kernel, which has to clear every page again in each step."""
    if sys.platform == "linux":
        for parameter, size in LIMITS.items():
            ctypes.CDLL(None).mallopt(parameter, size)
