import numpy as np
import pandas as pd
import pytest

from nostra.datasets.planted import make_planted_groups


@pytest.fixture(scope="session")
def apoe3(reference_file):
    return pd.read_csv(reference_file("data/apoe3.csv"))


@pytest.fixture
def planted():
    """Two groups of 12, each tight on 15 of 60 attributes, and no background."""
    return make_planted_groups(24, 60, group_size=12, n_relevant=15, random_state=0)


@pytest.fixture
def mixed(planted):
    """The same groups in a named table, with text, flags and missing cells."""
    X, labels = planted
    random = np.random.default_rng(1)
    genes = X[:, :30] * np.resize([1, -1], 30)  # so that the groups do not follow the row totals
    frame = pd.DataFrame(genes, [f"mouse {i}" for i in range(24)]).add_prefix("gene ")
    frame["diet"] = np.where(labels == 0, "fat", random.choice(["lean", "plain"], 24))
    frame["male"] = random.random(24) < 0.5
    frame.iloc[3, 2] = np.nan
    frame.iloc[5, 30] = None
    return frame
