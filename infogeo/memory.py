"""Refusing a job that would not fit in the memory that this process can still get."""

import sys
from pathlib import Path

from infogeo.errors import TooLargeError

# Asking the system takes longer than a small job does.
ALWAYS_AVAILABLE = 32e6
# Room for what a job loads besides its arrays: libraries, compiled code and the buffers of BLAS.
RESERVE = 200e6
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def available() -> float:
    """The bytes left under the machine's memory, a container's limit and ``ulimit -v`` or ``-d``."""
    import psutil

    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        import resource

        used = psutil.Process().memory_info()
        for kind, taken in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)):
            limit = resource.getrlimit(kind)[0]
            if limit != resource.RLIM_INFINITY:
                room.append(limit - taken)
        limits = [path.read_text().strip() for path in CONTAINER_LIMITS if path.exists()]
        room += [int(limit) - used.rss for limit in limits if limit.isdigit()]
    return max(min(room) - RESERVE, ALWAYS_AVAILABLE)


def fits(size: float) -> bool:
    """Whether ``size`` more bytes can be had."""
    return size <= ALWAYS_AVAILABLE or size <= available()


def require_memory(size: float, job: str, remedy: str = "") -> None:
    """Raise `TooLargeError` unless ``size`` more bytes, the peak that the job adds, can be had.

    >>> require_memory(8e15, "A dense model of 30,000,000 spins", "Give the couplings as edges.")
    Traceback (most recent call last):
    infogeo.errors.TooLargeError: A dense model of 30,000,000 spins needs about 8,000,000.0 GB of memory,
    and ... is available. Give the couplings as edges.
    """
    if not fits(size):
        message = f"{job} needs about {_amount(size)} of memory, and {_amount(available())} is available."
        raise TooLargeError(f"{message} {remedy}".rstrip())


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
