"""Fit from Parquet files on Dask's local scheduler, beside the time of only reading them.

Usage: python bench/larger_than_memory.py [MILLIONS_OF_ROWS]    (100 by default: 3.5 GB of disk)
"""

import sys
import tempfile
from pathlib import Path

import dask
import dask.dataframe as dd

import nostra
from measure import extra_megabytes, seconds
from workloads import categorical, tall


def write_partitions(folder: Path, count: int) -> list[Path]:
    """A million rows each, of 18 categorical predictors, two continuous ones and the response."""
    paths = [folder / f"{k}.parquet" for k in range(count)]
    for k, path in enumerate(paths):
        X, y = tall(1_000_000, seed=k)
        categorical(X[:, :18], list("abcdefg")).assign(u=X[:, 18], v=X[:, 19], y=y).to_parquet(path)
    tall.cache_clear()
    return paths


def report(paths: list[Path]) -> None:
    def read() -> None:
        # A function that Dask cannot see into, so that it reads every column.
        dask.compute([dask.delayed(len)(part) for part in dd.read_parquet(paths).to_delayed()])

    def fit() -> None:
        nostra.distributed.fit(nostra.OptimalScalingRegressor(), dd.read_parquet(paths), "y")

    memory = extra_megabytes(fit)
    fitting, reading = seconds([fit, read], budget=15)
    print(
        f"| {len(paths):,},000,000 | {fitting:.1f} | {fitting / reading:.1f} | {memory:,.0f} |",
        flush=True,
    )


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    print("| Rows | Seconds | Times one read | Extra MB |\n|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        paths = write_partitions(Path(folder), count)
        report(paths[: max(count // 10, 1)])
        report(paths)


if __name__ == "__main__":
    main()
