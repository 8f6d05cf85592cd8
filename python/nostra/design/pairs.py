"""Stated pairs: for each, a term on the product of its two columns' bases.

The product is purified before the fit, so the term overlaps neither column's own. To the solvers it
is then one more variable, with a free shape, and a test of it is the textbook test of interaction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from nostra._core import solve
from nostra.data.table import Header
from nostra.design.design import Design, pair_name
from nostra.design.rows import Block, EncodedRows
from nostra.scaling.bases import Side
from nostra.scaling.curves import Surface
from nostra.scaling.joint import Joint
from nostra.scaling.pair_basis import PairBasis

# Every function of a pair is evaluated in every row, so the cost grows with the square of this.
_MOST_FUNCTIONS = 1000


def read_pairs(interactions: Any, header: Header) -> list[tuple[int, int]]:
    """The positions of the columns in a user's list of pairs."""
    if interactions is None:
        return []
    is_list = isinstance(interactions, list | tuple)
    if not is_list or not all(isinstance(p, list | tuple) and len(p) == 2 for p in interactions):
        raise ValueError(
            "interactions must be a list of pairs of columns, such as [('age', 'sex')]; "
            f"got {interactions!r}."
        )
    pairs: list[tuple[int, int]] = []
    names = set(header.names)
    for pair in interactions:
        first, second = (header.position(key, "interactions") for key in pair)
        name = pair_name(header.names[first], header.names[second])
        if first == second:
            raise ValueError(
                f"interactions pairs {pair[0]!r} with itself. To let it bend, give it a Spline."
            )
        if (first, second) in pairs or (second, first) in pairs:
            raise ValueError(f"interactions lists the pair {pair!r} twice.")
        if name in names:
            raise ValueError(f"A column or pair is already named {name!r}. Rename the column.")
        pairs.append((first, second))
        names.add(name)
    return pairs


def with_pairs(rows: EncodedRows, pairs: Sequence[tuple[int, int]]) -> Design:
    """The design of the rows with a term for each pair. It takes one pass over them."""
    products = [_Product.of(rows.design, pair) for pair in pairs]
    joints = rows.reduce(partial(_joints, products), _merged)
    bases = [PairBasis.of(own.sides, joint) for own, joint in zip(products, joints, strict=True)]
    return rows.design.with_pairs(dict(zip(pairs, bases, strict=True)))


@dataclass(frozen=True, eq=False)
class _Product:
    columns: tuple[int, int]
    sides: list[Side]

    @classmethod
    def of(cls, design: Design, columns: tuple[int, int]) -> "_Product":
        names, sides = [design.header.names[j] for j in columns], []
        for j, name in zip(columns, names, strict=True):
            level, basis = design.levels[0][j], design.terms[design.variables[0][j].term].basis
            if level.direction is not None:
                raise ValueError(
                    f"{name!r} is fixed as {level.direction}, which must hold for the whole "
                    f"prediction, but the pair {pair_name(*names)!r} could reverse it in some "
                    "rows. Drop the direction or the pair."
                )
            summary, is_line = (
                level.ordinary(design.summaries[j]),
                level.shape == solve.Shape.linear,
            )
            side = basis.side(summary, is_line=is_line)
            sides.append(side._replace(axis=design.with_imputation(j, side.axis)))
        sizes = [side.functions.shape[1] for side in sides]
        if sizes[0] * sizes[1] > _MOST_FUNCTIONS:
            raise ValueError(
                f"The pair {pair_name(*names)!r} would have {sizes[0]:,} by {sizes[1]:,} "
                f"parameters, and {_MOST_FUNCTIONS:,} is the most. Join categories or use fewer "
                "knots, or let AdditiveComponentsRegressorCV or its classifier shrink the pair."
            )
        return cls(columns, sides)

    def joint(self, block: Block) -> Joint:
        axes, shape = [side.axis for side in self.sides], [len(s.functions) for s in self.sides]
        columns = [block.dataset.columns[j] for j in self.columns]
        return Joint.of(Surface(tuple(axes), np.zeros(shape)), columns, block.weights)


def _joints(products: list[_Product], block: Block) -> list[Joint]:
    return [own.joint(block) for own in products]


def _merged(parts: list[list[Joint]]) -> list[Joint]:
    return [Joint.merged(own) for own in zip(*parts, strict=True)]
