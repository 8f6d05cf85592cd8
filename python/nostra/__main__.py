"""`python -m nostra [FOLDER]`: run each method on embedded data, and save three figures."""

import argparse
from pathlib import Path

import matplotlib
import pandas as pd
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine

import nostra

matplotlib.use("agg")  # the figures only go to files


def show_regression(folder: Path) -> None:
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    y = y.rename("progression")
    X = X.drop(columns="s1")  # total cholesterol, which s2, s3 and s5 determine
    print("== Regression with optimal scaling: the diabetes data of Efron et al. (2004) ==\n")
    print(nostra.OptimalScalingRegressor("monotone").fit(X, y).summary())

    print("\n== Additive components: RMSE over 150 random splits ==\n")
    notation = "ord(1), nom(4)"
    print(nostra.compare(X, y, ["lin", "ord(1)", "nom", notation]).round(2).to_string())
    model = nostra.AdditiveComponentsRegressor(notation).fit(X, y)
    nostra.plot.transformations(model).savefig(folder / "transformations.png", dpi=130)


def show_logit() -> None:
    X, is_benign = load_breast_cancer(return_X_y=True, as_frame=True)
    X = X[["mean radius", "mean texture", "mean smoothness"]]
    y = (is_benign == 0).rename("malignant")
    print("\n== A logit: the breast cancer data of Street, Wolberg and Mangasarian (1993) ==\n")
    print(nostra.OptimalScalingLogit("monotone").fit(X, y).summary())


def show_components(folder: Path) -> None:
    X = load_wine(as_frame=True).data
    print("\n== Principal components with optimal scaling: the wine data of Forina et al. ==\n")
    model = nostra.OptimalScalingPCA(n_components=2).fit(X)
    print(model.summary())
    nostra.plot.loadings(model).figure.figure.savefig(folder / "loadings.png", dpi=130)


def show_clustering(folder: Path) -> None:
    X, truth = nostra.datasets.make_planted_groups(60, 600, group_size=15, random_state=0)
    print("\n== COSA: two groups planted in 60 x 600 noise, each on 30 attributes ==\n")
    model = nostra.COSA(n_clusters="auto").fit(X)
    print(pd.crosstab(truth, model.labels_, rownames=["planted"], colnames=["found"]).to_string())
    print("\n(-1 is the background.) The attributes on which each group differs most:\n")
    described = nostra.describe_groups(X, model.labels_).groupby("group").head(3)
    print(described[["importance", "median_inside", "median_outside"]].round(2).to_string())
    nostra.plot.dendrogram(model).figure.figure.savefig(folder / "dendrogram.png", dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m nostra", description="Run each method on embedded data."
    )
    parser.add_argument(
        "folder",
        nargs="?",
        default="nostra-demo",
        type=Path,
        help="for the figures (default: %(default)s)",
    )
    folder = parser.parse_args().folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot use {folder} as a folder: {error.strerror}")
    show_regression(folder)
    show_logit()
    show_components(folder)
    show_clustering(folder)
    print(f"\nSaved transformations.png, loadings.png and dendrogram.png in {folder}")


if __name__ == "__main__":
    main()
