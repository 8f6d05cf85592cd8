"""The automatic model beside EBM, LightGBM and CatBoost, as Markdown tables.

The peers' losses and CPU seconds are kept in accuracy_rivals.csv. A peer is run only on the tables
that it lacks there, so delete its rows to measure it again.
"""

import argparse
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import log_loss, mean_poisson_deviance, root_mean_squared_error
from threadpoolctl import threadpool_limits

import nostra
from accuracy_tables import DEVELOPMENT, KEPT_ASIDE, Outcome, Split, Table, load

KEPT = Path(__file__).with_name("accuracy_rivals.csv")
PEERS = ["EBM", "additive EBM", "LightGBM", "CatBoost"]

# A peer whose loss is this many times the best peer's has diverged, and counts as failed.
DIVERGED = 100


def measure(model: Any, outcome: Outcome, split: Split) -> tuple[float, float]:
    """The loss on the new rows, and the CPU seconds of the fit."""
    start = time.process_time()
    model.fit(split.X, split.y)
    seconds = time.process_time() - start
    if outcome == "classes":
        return log_loss(split.truth, model.predict_proba(split.new), labels=model.classes_), seconds
    loss = mean_poisson_deviance if outcome == "counts" else root_mean_squared_error
    return loss(split.truth, model.predict(split.new)), seconds


def ours(outcome: Outcome, interactions: Any) -> Any:
    if outcome == "classes":
        return nostra.AdditiveComponentsClassifierCV(interactions=interactions, n_jobs=1)
    family = "poisson" if outcome == "counts" else "gaussian"
    return nostra.AdditiveComponentsRegressorCV(family=family, interactions=interactions, n_jobs=1)


def peers_on(table: Table, split: Split, runs_peers: bool) -> pd.DataFrame:
    kept = pd.read_csv(KEPT, index_col=["table", "peer"])
    for peer in PEERS:
        if runs_peers and (table.name, peer) not in kept.index:
            from accuracy_rivals import prepare  # here, so that kept peers need not be installed

            model, prepared = prepare(peer, table.outcome, split)
            kept.loc[(table.name, peer), :] = measure(model, table.outcome, prepared)
            kept.to_csv(KEPT, float_format="%.6g")
    own = kept.reindex([(table.name, peer) for peer in PEERS]).droplevel("table")
    return own[own["loss"] < DIVERGED * own["loss"].min()].reindex(PEERS)


def compare(table: Table, runs_peers: bool) -> dict[str, float]:
    split = load(table)
    peers = peers_on(table, split, runs_peers)
    additive, _ = measure(ours(table.outcome, 0), table.outcome, split)
    paired, seconds = measure(ours(table.outcome, "auto"), table.outcome, split)
    loss = peers["loss"]
    return {
        "Additive / additive EBM": additive / loss["additive EBM"],
        "Pairs / EBM": paired / loss["EBM"],
        "Pairs / LightGBM": paired / loss["LightGBM"],
        "Pairs / CatBoost": paired / loss["CatBoost"],
        "Pairs / additive": paired / additive,
        "Speed-up on EBM": peers["seconds"]["EBM"] / seconds,
    }


def print_rows(title: str, rows: pd.DataFrame) -> None:
    print(f"\n| {title} | {' | '.join(rows.columns)} |\n|---|" + "--:|" * rows.shape[1])
    for name, (*ratios, speed) in rows.iterrows():
        cells = [f"{ratio:.3f}" for ratio in ratios] + [f"{speed:.0f}×"]
        print(f"| {name} | {' | '.join('-' if 'nan' in cell else cell for cell in cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alone", action="store_true", help="run no peer that is not yet kept")
    runs_peers, tables = not parser.parse_args().alone, KEPT_ASIDE + DEVELOPMENT
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        measure(ours("classes", "auto"), "classes", load(DEVELOPMENT[1]))  # imports
        rows = pd.DataFrame([compare(table, runs_peers) for table in tables])
    rows.index = [f"{table.name} ({table.outcome})" for table in tables]
    aside, outcomes = np.arange(len(rows)) < len(KEPT_ASIDE), np.array([t.outcome for t in tables])
    groups = {"All": rows, "Kept aside": rows[aside]}
    groups |= {kind.capitalize(): rows[outcomes == kind] for kind in dict.fromkeys(outcomes)}
    means = {f"{name} ({len(own)})": gmean(own, nan_policy="omit") for name, own in groups.items()}
    means["Worst table"] = [*rows.max().iloc[:-1], rows.min().iloc[-1]]
    print_rows("Geometric mean", pd.DataFrame.from_dict(means, "index", columns=rows.columns))
    print_rows("Kept aside", rows[aside])
    print_rows("Used in development", rows[~aside])


if __name__ == "__main__":
    main()
