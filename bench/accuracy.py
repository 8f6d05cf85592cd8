"""Five-fold RMSE of `AdditiveComponentsRegressorCV()` and its peers, as a Markdown table.

With --alone, no peer is run: nostra's column in docs/accuracy.md is rewritten against the RMSE of
EBM that the page keeps.
"""

import argparse
import subprocess
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import nostra
from accuracy_data import DEVELOPMENT, KEPT_ASIDE, Task, folds, load
from measure import has_r_package

PAGE = Path(__file__).parents[1] / "docs" / "accuracy.md"
EBM_CELL, NOSTRA_CELL = 2, 3  # in a row of the page's tables

Method = Callable[[pd.DataFrame, np.ndarray, pd.DataFrame], np.ndarray]


def ours(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    return nostra.AdditiveComponentsRegressorCV().fit(X, y).predict(new)


def validate(method: Method, task: Task) -> tuple[float, float]:
    """The pooled RMSE, and the seconds to fit and predict all the folds."""
    X, y = load(task)
    fold, predicted, start = folds(len(y)), np.empty(len(y)), time.perf_counter()
    for k in range(5):
        predicted[fold == k] = method(X[fold != k], y[fold != k], X[fold == k])
    return float(np.sqrt(np.mean((predicted - y) ** 2))), time.perf_counter() - start


def error_or_nan(peer: Method, task: Task) -> float:
    try:
        return validate(peer, task)[0]
    except (ValueError, subprocess.CalledProcessError):
        return np.nan


def update_page(chosen: list[str]) -> None:
    """Rewrite nostra's ratio for the chosen tables, and the mean under each group of tables."""
    tasks = {f"{task.package} {task.item}": task for task in KEPT_ASIDE + DEVELOPMENT}
    lines, ratios = PAGE.read_text(encoding="utf-8").splitlines(), []
    for number, line in enumerate(lines):
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if cells and (task := tasks.get(cells[0])):
            if task.item in chosen:
                cells[NOSTRA_CELL] = f"{validate(ours, task)[0] / float(cells[EBM_CELL]):.3f}"
            ratios.append(float(cells[NOSTRA_CELL]))
        elif line.startswith("| **Geometric mean"):
            cells[NOSTRA_CELL], ratios = f"{gmean(ratios):.3f}", []
        else:
            continue
        lines[number] = f"| {' | '.join(cells)} |".replace("  ", " ")
        print(lines[number], flush=True)
    PAGE.write_text("\n".join(lines) + "\n", encoding="utf-8")


def compare_with_peers(chosen: list[str]) -> None:
    # Imported here, so that --alone needs none of the peers installed.
    from accuracy_peers import ebm, network, pursuit, pygam, splines

    others = {"Splines": splines, "pyGAM": pygam, "Network": network}
    if has_r_package("stats"):
        others["Pursuit"] = pursuit
    else:
        print("R is not installed, so projection pursuit is left out.\n")
    for warmed_up in (ours, ebm):  # imports, and EBM's worker processes
        warmed_up(*load(KEPT_ASIDE[2]), load(KEPT_ASIDE[2])[0])
    names = ["nostra", *others]
    print(f"| Table | Size | EBM's RMSE | {' | '.join(names)} | Speed-up |")
    print("|---|--:|--:|" + "--:|" * (len(names) + 1))
    for title, tasks in [("kept aside", KEPT_ASIDE), ("used in development", DEVELOPMENT)]:
        rows = []
        for task in (task for task in tasks if task.item in chosen):
            (error, seconds), (peer_error, peer_seconds) = validate(ours, task), validate(ebm, task)
            errors = [error, *(error_or_nan(peer, task) for peer in others.values())]
            rows.append([*np.divide(errors, peer_error), peer_seconds / seconds])
            size = "{:,} x {}".format(*load(task)[0].shape)
            print_row(f"{task.package} {task.item} | {size} | {peer_error:.4g}", rows[-1])
        if rows:
            print_row(f"**Geometric mean, {title}** | |", gmean(rows, nan_policy="omit"))


def print_row(start: str, figures: list[float]) -> None:
    ratios = ("failed" if np.isnan(ratio) else f"{ratio:.3f}" for ratio in figures[:-1])
    print(f"| {start} | {' | '.join(ratios)} | {figures[-1]:.0f}× |", flush=True)


def main() -> None:
    items = [task.item for task in KEPT_ASIDE + DEVELOPMENT]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help="all of them if none is named")
    parser.add_argument("--alone", action="store_true", help="run nostra alone; update the page")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.tables) - set(items)):
        parser.error(f"accuracy_data.py has no table named {', '.join(unknown)}")
    warnings.simplefilter("ignore")
    (update_page if arguments.alone else compare_with_peers)(arguments.tables or items)


if __name__ == "__main__":
    main()
