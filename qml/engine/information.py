"""Information matrices from the cross-products of persons' scores, and standard errors."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from qml.arguments import require_choice
from qml.arrays import Floats, Integers
from qml.engine.item_set import ItemSet
from qml.engine.patterns import RIGHT, WRONG, Patterns, posterior_blocks
from qml.engine.structures import AttributeStructure
from qml.errors import LimitError

Information: TypeAlias = Literal["itemwise", "incomplete", "complete"]

MAX_PARAMETERS = 5000
_SINGULAR = 1.5e-8
_FLAT = 1e-10
_BLOCK_CELLS = 2**22


def item_scores(codes: Integers, membership: Floats, probabilities: Floats) -> Floats:
    """Each row's derivative of its log-likelihood by one item's reduced-class probabilities.

    `membership` (row, reduced class) is the posterior, and `codes` the rows' answers to the item.
    """
    by_code = np.zeros((int(codes.max(initial=RIGHT)) + 1, len(probabilities)))
    by_code[RIGHT], by_code[WRONG] = 1 / probabilities, -1 / (1 - probabilities)
    return membership * by_code[codes]


def sum_within(by_class: Floats, groups: Integers, n_groups: int) -> Floats:
    """Sum the last axis of `by_class` within the groups that its classes belong to."""
    return by_class @ (groups[:, None] == np.arange(n_groups)).astype(float)


class Uncertainty(NamedTuple):
    """What the information says about some of the free parameters."""

    covariance: Floats
    undetermined: Floats
    """Directions (parameter, direction) in which the likelihood is flat."""

    def standard_errors(self, derivatives: Floats) -> Floats:
        """Of quantities with these derivatives (quantity, parameter); NaN if not identified."""
        variances = ((derivatives @ self.covariance) * derivatives).sum(axis=1).clip(0)
        loose = np.square(derivatives @ self.undetermined).sum(axis=1)
        # Giving the flat directions the least information that counts would swamp the variance.
        return np.where(loose / _FLAT > variances + 1e-12, np.nan, np.sqrt(variances))


class Scores:
    """The scores of a fitted model: items' free parameters first, then the structure's.

    Parameters
    ----------
    items, probabilities
        The measurement model and its parameters.
    structure, structural
        The attribute structure and its parameters.
    information : {"itemwise", "incomplete", "complete"}
        Only the complete information has structural scores.
    """

    def __init__(
        self,
        items: ItemSet,
        probabilities: Floats,
        structure: AttributeStructure,
        structural: Floats,
        information: Information,
    ) -> None:
        require_choice("information", information, get_args(Information))
        self.items, self.probabilities, self.information = items, probabilities, information
        self.structure, self.structural = structure, structural
        self.size = items.n_parameters + (information == "complete") * structure.n_parameters
        largest = items.count_parameters().max() if information == "itemwise" else self.size
        if largest > MAX_PARAMETERS:
            raise LimitError(
                f"The {information} information matrix would cover {largest:,} parameters; "
                f"the limit is {MAX_PARAMETERS:,}. The incomplete one (as in the method 'wald-ic') "
                "leaves out those of the attribute structure, and the itemwise one takes an item "
                "at a time."
            )
        self.jacobians = items.jacobians(probabilities)
        edges = np.cumsum([0] + [jacobian.shape[1] for jacobian in self.jacobians])
        self.columns = [slice(*pair) for pair in pairwise(edges)]

    def of_rows(self, codes: Integers, posterior: Floats) -> Floats:
        """The scores of shape (row, parameter), given the rows' codes and posterior."""
        scores = np.empty((len(codes), self.size), order="F")
        for item, probabilities in enumerate(self.items.by_item(self.probabilities)):
            groups = self.items.cells[item] - self.items.edges[item]
            membership = sum_within(posterior, groups, len(probabilities))
            by_probability = item_scores(codes[:, item], membership, probabilities)
            scores[:, self.columns[item]] = by_probability @ self.jacobians[item]
        if self.information == "complete":
            by_class = posterior / self.structure.proportions(self.structural)
            scores[:, self.items.n_parameters :] = self.structure.differentiate(
                self.structural, by_class
            )
        return scores

    def information_matrix(self, patterns: Patterns) -> Floats:
        """The weighted cross-product of the scores, summed in blocks of persons."""
        return self._cross_products(patterns, [slice(0, self.size)])[0]

    def covariances(self, patterns: Patterns) -> list[Floats]:
        """For each item, the covariance of its reduced-class probabilities."""
        if self.information == "itemwise":
            blocks = list(map(pseudo_inverse, self._cross_products(patterns, self.columns)))
        else:
            inverse = pseudo_inverse(self.information_matrix(patterns))
            blocks = [inverse[columns, columns] for columns in self.columns]
        return [
            jacobian @ block @ jacobian.T
            for jacobian, block in zip(self.jacobians, blocks, strict=True)
        ]

    def uncertainties(self, patterns: Patterns) -> list[Uncertainty]:
        """That of each item's free parameters and, if complete, last that of the structure's."""
        parts = self.columns if self.information == "itemwise" else [slice(0, self.size)]
        matrices = self._cross_products(patterns, parts)
        for item, curvature in enumerate(self._prior_curvatures()):
            if self.information == "itemwise":
                matrices[item] += curvature
            else:
                matrices[0][self.columns[item], self.columns[item]] += curvature
        if self.information == "itemwise":
            return [_invert(matrix) for matrix in matrices]
        covariance, undetermined = _invert(matrices[0])
        structural = [slice(self.items.n_parameters, None)] * (self.information == "complete")
        return [
            Uncertainty(covariance[part, part], undetermined[part])
            for part in self.columns + structural
        ]

    def _cross_products(self, patterns: Patterns, parts: list[slice]) -> list[Floats]:
        factors = self.items.factors(self.probabilities)
        priors = self.structure.proportions(self.structural)[None]
        matrices = [np.zeros((part.stop - part.start,) * 2) for part in parts]
        n_rows = max(1, _BLOCK_CELLS // self.size)
        for first in range(0, len(patterns.codes), n_rows):
            block = slice(first, first + n_rows)
            codes, roots = patterns.codes[block], np.sqrt(patterns.weights[block])
            for rows, posterior, _ in posterior_blocks(codes, factors, priors):
                scores = self.of_rows(codes[rows], posterior)
                scores *= roots[rows, None]
                for matrix, part in zip(matrices, parts, strict=True):
                    matrix += scores[:, part].T @ scores[:, part]
        return matrices

    def _prior_curvatures(self) -> Iterator[Floats]:
        if self.items.imagined is not None:
            wrong, right = self.items.imagined
            bends = wrong / (1 - self.probabilities) ** 2 + right / self.probabilities**2
            for jacobian, bend in zip(self.jacobians, self.items.by_item(bends), strict=True):
                yield jacobian.T * bend @ jacobian


def pseudo_inverse(matrix: Floats) -> Floats:
    """The inverse of a symmetric matrix, less the directions in which it is all but singular."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > _SINGULAR * values[-1]
    return (vectors[:, kept] / values[kept]) @ vectors[:, kept].T


def _invert(information: Floats) -> Uncertainty:
    """Scale to a unit diagonal first, or one estimate at a bound would hide real directions."""
    scales = np.sqrt(np.diag(information)).clip(1e-12)[:, None]
    values, vectors = np.linalg.eigh(information / scales / scales.T)
    directions, kept = vectors / scales, values > _FLAT
    covariance = (directions[:, kept] / values[kept]) @ directions[:, kept].T
    return Uncertainty(covariance, directions[:, ~kept])
