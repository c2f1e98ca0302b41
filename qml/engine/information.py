"""The score function of any model, its information matrices, and standard errors.

The information is the cross-product of the persons' scores, ``I = sum_i w_i s_i s_i'``, where
``s_i`` is the gradient of person i's log-likelihood.
"""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from qml.arguments import require_choice
from qml.arrays import Floats, Integers
from qml.engine.measurement.item_set import ItemSet
from qml.engine.patterns import RIGHT, WRONG, Patterns, posterior_blocks
from qml.engine.structures import AttributeStructure
from qml.errors import LimitError

Information: TypeAlias = Literal["itemwise", "incomplete", "complete"]

MAX_PARAMETERS = 5000
_SINGULAR = 1.5e-8
_FLAT = 1e-10
_BLOCK_CELLS = 2**22
_MANY_CLASSES, _NOBODY = 1024, 1e-12


def item_scores(codes: Integers, membership: Floats, probabilities: Floats) -> Floats:
    """Each row's gradient by one step's probabilities: ``P(l | x) (x - P_l) / (P_l (1 - P_l))``.

    `membership` (row, reduced class) is the posterior, and `codes` the rows' outcomes on the step.
    """
    by_code = np.zeros((int(codes.max(initial=RIGHT)) + 1, len(probabilities)))
    by_code[RIGHT], by_code[WRONG] = 1 / probabilities, -1 / (1 - probabilities)
    return membership * by_code.take(codes, axis=0)


def sum_within(by_class: Floats, groups: Integers, n_groups: int) -> Floats:
    """Sum the last axis of `by_class` within the groups that its classes belong to."""
    return by_class @ (groups[:, None] == np.arange(n_groups)).astype(float)


def held_classes(posterior: Floats) -> tuple[Integers | slice, Floats]:
    """The classes that anybody may be in, and their posterior. Of thousands, most are empty."""
    if posterior.shape[1] < _MANY_CLASSES:
        return slice(None), posterior
    held = np.flatnonzero(posterior.max(axis=0) > _NOBODY)
    return held, posterior.take(held, axis=1)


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


class ScoreFunction:
    """The gradient of a fitted model: by its items' free parameters, and then the structure's.

    Parameters
    ----------
    items, probabilities
        The measurement model and its parameters.
    structure, structural
        The attribute structure and its parameters.
    information : {"itemwise", "incomplete", "complete"}
        Only the complete information has structural scores.

    Attributes
    ----------
    columns : list of slices
        The free parameters that bear on each item.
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
        self.steps = items.step_derivatives(probabilities)
        spans, counts = [step.columns for _, step in self.steps], items.scoring.max_scores
        ends = zip(counts.cumsum().tolist(), counts.tolist(), strict=True)
        self.columns = [slice(spans[end - n].start, spans[end - 1].stop) for end, n in ends]
        # The blocks of the information matrix. Items that share parameters share a block.
        by_start = {columns.start: columns for columns in self.columns}
        self._blocks = [*by_start.values()] if information == "itemwise" else [slice(0, self.size)]

    def of_rows(self, codes: Integers, posterior: Floats) -> Floats:
        """The scores of shape (row, parameter), given the rows' codes and posterior."""
        scores = np.zeros((len(codes), self.size), order="F")
        outcomes = self.items.scoring.step_codes(codes).T
        held, in_held = held_classes(posterior)
        for outcome, (groups, step) in zip(outcomes, self.steps, strict=True):
            membership = sum_within(in_held, groups[held], len(step.probabilities))
            by_probability = item_scores(outcome, membership, step.probabilities)
            scores[:, step.columns] += (step.jacobian.T @ by_probability.T).T  # in the same order
        if self.information == "complete":
            by_class = posterior / self.structure.proportions(self.structural)
            scores[:, self.items.n_parameters :] = self.structure.differentiate(
                self.structural, by_class
            )
        return scores

    def expected_score_derivatives(self) -> Iterator[tuple[int, slice, Floats]]:
        """Yield an item, some free parameters, and a term (class, parameter) of the derivative."""
        scoring, cells = self.items.scoring, self.items.cells
        slopes = scoring.score_slopes(self.items.cell_probabilities(self.probabilities)[cells])
        for item, slope, (groups, step) in zip(scoring.step_items, slopes, self.steps, strict=True):
            yield int(item), step.columns, slope[:, None] * step.jacobian[groups]

    def covariances(self, patterns: Patterns) -> list[Floats]:
        """For each step, the covariance of its probabilities as R's Wald tests take it."""
        inverses = list(map(pseudo_inverse, self.cross_products(patterns)))
        covariances = []
        for _, (_, columns, jacobian) in self.steps:
            block, own = self._locate(columns)
            covariances.append(jacobian @ inverses[block][own, own] @ jacobian.T)
        return covariances

    def uncertainties(
        self, patterns: Patterns, parts: list[slice], squared: Patterns | None = None
    ) -> list[Uncertainty]:
        """That of each of these `parts` of the free parameters, none of which spans two blocks.

        Under sampling weights, `squared` has their squares. With J the information under those,
        the covariance is the sandwich ``I⁻¹ J I⁻¹``.
        """
        wholes = [_invert(one, self.items.least_information) for one in self._with_prior(patterns)]
        if squared is not None:
            wholes = [
                whole._replace(covariance=whole.covariance @ middle @ whole.covariance)
                for whole, middle in zip(wholes, self._with_prior(squared), strict=True)
            ]
        return [
            Uncertainty(wholes[block].covariance[own, own], wholes[block].undetermined[own])
            for block, own in map(self._locate, parts)
        ]

    def _with_prior(self, patterns: Patterns) -> list[Floats]:
        matrices = self.cross_products(patterns)
        for columns, hessian in self.items.prior_information(self.probabilities):
            block, own = self._locate(columns)
            matrices[block][own, own] += hessian
        for held in self.items.held_fixed(self.probabilities).tolist():
            block, own = self._locate(slice(held, held + 1))
            matrix, alone = matrices[block], matrices[block][own, own].item()
            matrix[own], matrix[:, own], matrix[own, own] = 0, 0, alone
        return matrices

    def _locate(self, columns: slice) -> tuple[int, slice]:
        """The block that holds these free parameters, and their indices in it."""
        block = bisect_right(self._blocks, columns.start, key=lambda span: span.start) - 1
        first = self._blocks[block].start
        return block, slice(columns.start - first, columns.stop - first)

    def cross_products(self, patterns: Patterns) -> list[Floats]:
        """The blocks of the information matrix, summed a block of persons at a time."""
        probabilities = self.items.category_probabilities(self.probabilities)
        priors = self.structure.proportions(self.structural)[None]
        matrices = [np.zeros((block.stop - block.start,) * 2) for block in self._blocks]
        n_rows = max(1, _BLOCK_CELLS // self.size)
        for first in range(0, len(patterns.codes), n_rows):
            some = slice(first, first + n_rows)
            codes, roots = patterns.codes[some], np.sqrt(patterns.weights[some])
            for rows, posterior, _ in posterior_blocks(codes, probabilities, priors):
                scores = self.of_rows(codes[rows], posterior)
                scores *= roots[rows, None]
                for matrix, block in zip(matrices, self._blocks, strict=True):
                    matrix += scores[:, block].T @ scores[:, block]
        return matrices


def pseudo_inverse(matrix: Floats) -> Floats:
    """The inverse of a symmetric matrix, less the directions in which it is all but singular."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > _SINGULAR * values[-1]
    return (vectors[:, kept] / values[kept]) @ vectors[:, kept].T


def _invert(information: Floats, least: float) -> Uncertainty:
    """Scale to a unit diagonal first, or one estimate at a bound would hide real directions."""
    scales = np.sqrt(np.diag(information).clip(least))[:, None]
    values, vectors = np.linalg.eigh(information / scales / scales.T)
    directions, kept = vectors / scales, values > _FLAT
    covariance = (directions[:, kept] / values[kept]) @ directions[:, kept].T
    return Uncertainty(covariance, directions[:, ~kept])
