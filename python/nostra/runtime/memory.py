"""Refusing work that cannot fit in memory, before it starts."""

import sys

import psutil


def check_memory(n_bytes: float, work: str, advice: str) -> None:
    """Refuse work that cannot fit in this machine's memory, or under the process's cap."""
    if n_bytes < 2**27:
        return
    limit = psutil.virtual_memory().total
    if sys.platform != "win32":
        import resource

        cap = resource.getrlimit(resource.RLIMIT_AS)[0]
        limit = limit if cap == resource.RLIM_INFINITY else min(limit, cap)
    if n_bytes > limit:
        raise ValueError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and there are {limit / 1e9:,.1f} GB. {advice}"
        )
