"""A fitted forest as plain arrays, and its one predictor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qml.arrays import Floats, Integers, distinct_rows
from qml.compiled import compiled
from qml.errors import ModelFileError

LEAF = -1

_ROWS_ABREAST = 256


@dataclass(frozen=True, eq=False)
class Forest:
    """The trees of a scikit-learn forest, in a form that is small and survives upgrades.

    Nodes are in depth-first order, so a split's left child is the next node.

    Attributes
    ----------
    roots : int32 array of shape (n_trees,)
    features : int16 array of shape (n_nodes,)
        The feature that a node splits on, or -1 at a leaf.
    thresholds : float32 array of shape (n_nodes,)
        Rows at or below it go left.
    links : int32 array of shape (n_nodes,)
        At a split, how far ahead its right child is. At a leaf, its row of `values`.
    values : float32 array of shape (n_distinct_leaves, n_outputs)
        Class probabilities, or a regressor's predictions.
    n_features : int

    Examples
    --------
    >>> from sklearn.ensemble import RandomForestClassifier
    >>> fitted = RandomForestClassifier(3, bootstrap=False).fit([[0], [1]], [0, 1])
    >>> qml.Forest.from_scikit_learn(fitted).predict([[1]]).round(2).tolist()
    [[0.0, 1.0]]
    """

    roots: Integers
    features: Integers
    thresholds: Floats
    links: Integers
    values: Floats
    n_features: int

    def __post_init__(self) -> None:
        # The compiled walk does not check indices, and these arrays may come from a file.
        if not self._is_sound():
            raise ModelFileError("The forest is damaged: its trees do not hold together.")

    @classmethod
    def from_scikit_learn(cls, forest: Any) -> "Forest":
        """Export a fitted random forest or extra-trees ensemble; a classifier has one target."""
        root, n_features = np.zeros(1, np.int32), int(forest.n_features_in_)
        trees = (_depth_first(estimator.tree_) for estimator in forest.estimators_)
        return cls.join([cls(root, *tree, n_features) for tree in trees])

    @classmethod
    def join(cls, forests: Sequence["Forest"]) -> "Forest":
        """One forest with the trees of all these, which have the same features and outputs."""
        parts, n_nodes, n_values = [], 0, 0
        for part in forests:
            links = np.where(part.features == LEAF, part.links + n_values, part.links)
            parts.append((part.roots + n_nodes, part.features, part.thresholds, links, part.values))
            n_nodes, n_values = n_nodes + len(links), n_values + len(part.values)
        roots, features, thresholds, links, values = map(np.concatenate, zip(*parts, strict=True))
        # Equal leaves share a row: in a fully grown classifier, nearly all are one pure class.
        firsts, rows = distinct_rows(values)
        links[features == LEAF] = rows[links[features == LEAF]]
        return cls(roots, features, thresholds, links, values[firsts], part.n_features)

    def predict(self, rows: Floats) -> Floats:
        """The mean of the trees' leaves, of shape (n_rows, n_outputs). Rows hold no NaN."""
        rows = np.ascontiguousarray(rows, dtype=np.float32)
        if rows.ndim != 2 or rows.shape[1] != self.n_features:
            raise ValueError(f"Expected rows of {self.n_features} features; got {rows.shape}.")
        means = np.zeros((len(rows), self.values.shape[1]))
        trees = self.roots, self.features, self.thresholds, self.links, self.values
        nodes, going = np.empty((2, _ROWS_ABREAST), np.uint32)
        for first in range(0, len(rows), _ROWS_ABREAST):
            block = slice(first, first + _ROWS_ABREAST)
            _walk(rows[block], *trees, means[block], nodes, going)
        return means

    def _is_sound(self) -> bool:
        arrays = self.roots, self.features, self.thresholds, self.links, self.values
        forms = [(getattr(array, "dtype", None), np.ndim(array)) for array in arrays]
        if forms != [("int32", 1), ("int16", 1), ("float32", 1), ("int32", 1), ("float32", 2)]:
            return False
        n_nodes = len(self.features)
        if not (len(self.roots) and n_nodes == len(self.thresholds) == len(self.links)):
            return False
        leaves = self.features == LEAF
        room = np.where(leaves, len(self.values), np.arange(n_nodes, 0, -1, dtype=np.int32))
        return bool(
            ((self.roots >= 0) & (self.roots < n_nodes)).all()
            and ((self.features >= LEAF) & (self.features < self.n_features)).all()
            and ((self.links >= ~leaves) & (self.links < room)).all()
        )


def _depth_first(tree: Any) -> tuple[Integers, Floats, Integers, Floats]:
    """One tree's features, thresholds, links and leaf values."""
    left, right = tree.children_left, tree.children_right
    order = np.arange(tree.node_count)
    if not (left[left >= 0] == order[left >= 0] + 1).all():  # it was grown best first
        visited, waiting = [], [0]
        while waiting:
            visited.append(node := waiting.pop())
            waiting += [right[node], left[node]] if left[node] >= 0 else []
        order = np.array(visited)
    positions, leaves = np.argsort(order), left[order] < 0
    links = np.where(leaves, np.cumsum(leaves) - 1, positions[right[order]] - np.arange(len(order)))
    # Rows are float32, so rounding each threshold down leaves every comparison as it was.
    exact = np.where(leaves, 0, tree.threshold[order])
    rounded = exact.astype(np.float32)
    return (
        np.where(leaves, LEAF, tree.feature[order]).astype(np.int16),
        np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
        links.astype(np.int32),
        tree.value[order[leaves]].reshape(leaves.sum(), -1).astype(np.float32),
    )


@compiled
def _walk(
    rows: Floats,
    roots: Integers,
    features: Integers,
    thresholds: Floats,
    links: Integers,
    values: Floats,
    means: Floats,
    nodes: Integers,
    going: Integers,
) -> None:
    """All rows go down a tree together, a level at a time. `nodes` and `going` are work space.

    The turns are computed, not branched on: a processor would guess half of them wrong.
    """
    for root in roots:
        for row in range(len(rows)):
            nodes[row], going[row] = root, row
        n_going = 0 if features[root] == LEAF else len(rows)
        while n_going:
            n_before, n_going = n_going, 0
            for index in range(n_before):
                row = going[index]
                node = nodes[row]
                turn = np.float64(rows[row, np.uint16(features[node])] > thresholds[node])
                nodes[row] = node = np.uint32(node + 1 + np.int64(turn * (links[node] - 1)))
                going[np.uint64(n_going)] = row
                n_going += features[node] != LEAF
        for output in range(values.shape[1]):
            for row in range(len(rows)):
                leaf = np.uint32(links[nodes[row]])
                means[row, output] += np.float64(values[leaf, output]) / len(roots)
