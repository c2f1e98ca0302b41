"""Information matrices from the cross-products of persons' scores, and standard errors."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from qml.arrays import Floats, Integers
from qml.engine.item_set import ItemSet
from qml.engine.patterns import RIGHT, WRONG, Patterns, posterior_blocks
from qml.engine.structures.saturated import Saturated
from qml.errors import InputError, LimitError

Information: TypeAlias = Literal["itemwise", "incomplete", "complete"]

MAX_PARAMETERS = 5000
_SINGULAR = 1.5e-8
_BLOCK_ROWS = 4096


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
        structure: Saturated,
        structural: Floats,
        information: Information,
    ) -> None:
        if information not in get_args(Information):
            raise InputError(
                f"information must be one of {get_args(Information)}; got {information!r}."
            )
        self.items, self.probabilities, self.information = items, probabilities, information
        self.structure, self.structural = structure, structural
        self.size = items.n_parameters + (information == "complete") * structure.n_parameters
        if self.size > MAX_PARAMETERS:
            raise LimitError(
                f"The {information} information matrix would cover {self.size:,} parameters; "
                f"the limit is {MAX_PARAMETERS:,}. The incomplete one (as in the method 'wald-ic') "
                "leaves out those of the attribute structure."
            )
        self.jacobians = items.jacobians(probabilities)
        edges = np.cumsum([0] + [jacobian.shape[1] for jacobian in self.jacobians])
        self.columns = [slice(*pair) for pair in zip(edges[:-1], edges[1:], strict=True)]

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
        factors = self.items.factors(self.probabilities)
        priors = self.structure.proportions(self.structural)[None]
        matrix = np.zeros((self.size, self.size))
        for first in range(0, len(patterns.codes), _BLOCK_ROWS):
            block = slice(first, first + _BLOCK_ROWS)
            codes, roots = patterns.codes[block], np.sqrt(patterns.weights[block])
            for rows, posterior, _ in posterior_blocks(codes, factors, priors):
                scores = self.of_rows(codes[rows], posterior) * roots[rows, None]
                matrix += scores.T @ scores
        return matrix

    def covariances(self, patterns: Patterns) -> list[Floats]:
        """For each item, the covariance of its reduced-class probabilities."""
        matrix = self.information_matrix(patterns)
        if self.information == "itemwise":
            blocks = [pseudo_inverse(matrix[columns, columns]) for columns in self.columns]
        else:
            inverse = pseudo_inverse(matrix)
            blocks = [inverse[columns, columns] for columns in self.columns]
        return [
            jacobian @ block @ jacobian.T
            for jacobian, block in zip(self.jacobians, blocks, strict=True)
        ]


def pseudo_inverse(matrix: Floats) -> Floats:
    """The inverse of a symmetric matrix, less the directions in which it is all but singular."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > _SINGULAR * values[-1]
    return (vectors[:, kept] / values[kept]) @ vectors[:, kept].T
