"""The rotations, against statsmodels and against their criteria."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.optimize import minimize
from statsmodels.multivariate.factor_rotation import rotate_factors

from multivariate.ratings import same_up_to_signs
from nostra import MultipleCorrespondence, OptimalScalingPCA


def loadings(bfi, rotation):
    return OptimalScalingPCA(4, "numeric", rotation=rotation).fit(bfi.dropna()).loadings_.to_numpy()


def assert_same_dimensions(ours, theirs):
    order = np.abs(np.linalg.pinv(theirs) @ ours).argmax(axis=0)
    same_up_to_signs(theirs[:, order], ours, atol=1e-4)


def lengths(rows):
    return np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("varimax", "varimax"), ("quartimax", "quartimax"), ("oblimin", "quartimin")],
)
def test_rotations_equal_those_of_statsmodels(bfi, ours, theirs):
    plain = loadings(bfi, None)
    expected = rotate_factors(plain / lengths(plain), theirs)[0] * lengths(plain)
    assert_same_dimensions(loadings(bfi, ours), expected)


def test_equamax_maximises_its_criterion(bfi):
    plain = loadings(bfi, None)

    def turned(angles):
        upper = np.zeros((4, 4))
        upper[np.triu_indices(4, 1)] = angles
        return plain @ expm(upper - upper.T)

    def loss(angles):
        squares = (turned(angles) / lengths(plain)) ** 2
        return 4 / 2 * (squares.sum(axis=0) ** 2).sum() / 25 - (squares**2).sum()

    assert_same_dimensions(loadings(bfi, "equamax"), turned(minimize(loss, np.zeros(6)).x))


def test_promax_fits_the_fourth_power_of_normalised_varimax(bfi):
    varimax = loadings(bfi, "varimax")
    unit = varimax / lengths(varimax)
    fit = np.linalg.lstsq(varimax, np.sign(unit) * unit**4)[0]
    expected = varimax @ fit * np.sqrt(np.diag(np.linalg.inv(fit.T @ fit)))
    assert_same_dimensions(loadings(bfi, "promax"), expected)


def test_multiple_variables_rotate_like_the_single_ones_that_they_equal(bfi):
    yes_or_no = bfi.dropna() > 3
    single = OptimalScalingPCA(4, rotation="varimax").fit(yes_or_no)
    multiple = MultipleCorrespondence(4, rotation="varimax").fit(yes_or_no)
    assert_allclose(multiple.discrimination_, single.discrimination_, atol=1e-7)
