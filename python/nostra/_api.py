"""The names that `nostra` exports."""

from nostra import clustering, data, levels, multivariate, regression
from nostra.building_blocks import isotonic, ispline_basis, nnls
from nostra.clustering import *  # noqa: F403
from nostra.data import *  # noqa: F403
from nostra.inference.bootstrap import bootstrap
from nostra.inference.comparison import compare
from nostra.inference.report import report
from nostra.inference.term_tests import term_tests
from nostra.io.files import load, save
from nostra.io.sql import to_sql
from nostra.levels import *  # noqa: F403
from nostra.levels.notation import Component
from nostra.levels.spss import levels_from_spss
from nostra.multivariate import *  # noqa: F403
from nostra.regression import *  # noqa: F403

__all__ = [
    "Component",
    "bootstrap",
    "compare",
    "isotonic",
    "ispline_basis",
    "levels_from_spss",
    "load",
    "nnls",
    "report",
    "save",
    "term_tests",
    "to_sql",
]
__all__ += clustering.__all__
__all__ += data.__all__
__all__ += levels.__all__
__all__ += multivariate.__all__
__all__ += regression.__all__
