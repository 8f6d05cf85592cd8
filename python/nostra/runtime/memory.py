"""Refusing work that cannot fit in memory, before it starts."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_ALWAYS_FITS = 2**27  # bytes; for less than this, finding the limit is not worth its time


def check_memory(n_bytes: float, work: str, advice: str) -> None:
    """Raise a ValueError that names the `work` and gives `advice`, if `n_bytes` cannot fit."""
    if n_bytes >= _ALWAYS_FITS and n_bytes > (limit := memory_limit()):
        raise ValueError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and there are {limit / 1e9:,.1f} GB. {advice}"
        )


def memory_limit(root: Path = Path("/")) -> int:
    """The bytes that this process may use: the least of the machine's, its container's and its own.

    `root` is the folder that holds Linux's `proc` and `sys`.
    """
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):  # only Linux has control groups
        for file in _control_group_files(root):
            with suppress(OSError, ValueError):  # a group without a limit has no file, or "max"
                limits.append(int(file.read_text()))
    if sys.platform != "win32":
        import resource

        if (cap := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            limits.append(cap)
    return min(limits)


def _control_group_files(root: Path) -> Iterator[Path]:
    """The files in which Docker, Kubernetes, Slurm or systemd may have set a limit on memory.

    A process obeys its own control group and every group above it.
    """
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # version 2 of control groups
            folder, name = "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            folder, name = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        yield from (root / folder / above / name for above in [group, *group.parents])
