"""Timing and peak memory of a call, and of the peers that live in R."""

import ctypes
import gc
import math
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import psutil

Call = Callable[[], object]

R_TIME_LIMIT = 90  # seconds


def seconds(calls: Sequence[Call], budget: float = 2.0) -> list[float]:
    """The least time of each call. They take turns, so that the machine's noise hits them alike."""
    best, spent = [math.inf] * len(calls), [0.0] * len(calls)
    for turn in range(15):
        for k, call in enumerate(calls):
            if (turn >= 3 and spent[k] > budget / len(calls)) or spent[k] > 3 * budget:
                continue
            time.sleep(0.12)  # lets the idle threads of the last call stop spinning
            began = time.perf_counter()
            while True:
                start = time.perf_counter()
                call()
                best[k] = min(best[k], time.perf_counter() - start)
                if time.perf_counter() - began > 0.1:
                    break
            spent[k] += time.perf_counter() - began + 0.12
    return best


def extra_megabytes(call: Call) -> float:
    """How far the call raises the resident memory. Only Linux can tell."""
    status, reset = Path("/proc/self/status"), Path("/proc/self/clear_refs")
    if not reset.exists():
        return math.nan
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    reset.write_text("5")
    before = psutil.Process().memory_info().rss
    call()
    return max(int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024 - before, 0) / 1e6


def has_r_package(package: str) -> bool:
    if shutil.which("Rscript") is None:
        return False
    command = ["Rscript", "-e", f"loadNamespace('{package}')"]
    return subprocess.run(command, capture_output=True, check=False).returncode == 0


def run_r(job: str, matrix: np.ndarray, *arguments: object) -> np.ndarray:
    """Run a job of peers.R on a matrix, and return the numbers that it writes."""
    with tempfile.TemporaryDirectory() as folder:
        given, found = os.path.join(folder, "in"), os.path.join(folder, "out")
        np.asarray(matrix, dtype=float).T.tofile(given)
        script = Path(__file__).with_name("peers.R")
        command = ["Rscript", script, job, given, found, len(matrix), *arguments]
        options = {"check": True, "capture_output": True, "cwd": folder, "timeout": R_TIME_LIMIT}
        subprocess.run(list(map(str, command)), **options)
        return np.fromfile(found)
