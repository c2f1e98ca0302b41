"""How alike items are to each other and to the attributes' names. No tags enter here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.extmath import safe_sparse_dot

from qml.arrays import Floats, Integers
from qml.wording.terms import TermVectorizer

_PENALTY = 1.0  # of the ridge regression; 0.5 to 2 did equally well in the study wording.planted
_N_SIMILAR = 3


class Likeness(NamedTuple):
    """Some texts compared with the known items and the attributes, in one vector space."""

    items: Floats
    """The cosine with each known item, or 0 with itself (text × item)."""
    names: Floats
    """The cosine with each attribute's name, and then with any descriptions."""
    regression: Floats
    """What a ridge regression makes of each item's tags and then of each name, which counts as an
    item with that one tag. An item's own weight is 0."""


class Space:
    """The known items and then the attributes, as vectors of unit length.

    `name_vectors` are those by which an item is compared with a name, and may be the same.
    """

    def __init__(self, vectors: Any, name_vectors: Any, n_items: int) -> None:
        self._vectors, self._names = vectors, name_vectors[n_items:]
        cosines = _cosines(vectors, vectors)
        self._inverse = np.linalg.inv(cosines + _PENALTY * np.eye(len(cosines)))
        # Leaving one item out of a ridge regression has a closed form (Allen, 1974).
        regression = (-self._inverse / np.diag(self._inverse)[:, None])[:n_items]
        np.fill_diagonal(regression, 0)
        np.fill_diagonal(cosines, 0)
        names = _cosines(name_vectors[:n_items], self._names)
        self.known = Likeness(cosines[:n_items, :n_items], names, regression)

    def compare(self, vectors: Any, name_vectors: Any) -> Likeness:
        cosines, names = _cosines(vectors, self._vectors), _cosines(name_vectors, self._names)
        return Likeness(cosines[:, : len(self.known.items)], names, cosines @ self._inverse)


class Wording:
    """The texts of a Q-matrix's items and attributes, in the space of terms and an encoder's.

    Parameters
    ----------
    texts, names : sequences of str
        Of the items, where "" is an item without a text, and the attributes' names, followed by
        any descriptions.
    owners : int array
        The item to which each row of the Q-matrix belongs. The steps of an item share its text.
    embeddings : array, optional
        An encoder's vectors for `texts` and then `names`.
    """

    def __init__(
        self,
        texts: Sequence[str],
        names: Sequence[str],
        owners: Integers,
        embeddings: Floats | None = None,
    ) -> None:
        self.owners, self.embeddings = owners, embeddings
        self.has_text = np.array([bool(text) for text in texts])
        self._terms = TermVectorizer()
        self.spaces = [Space(*self._terms.fit_transform([*texts, *names]), len(texts))]
        if embeddings is not None:
            self.spaces.append(Space(embeddings, embeddings, len(texts)))

    def compare(self, texts: Sequence[str], embeddings: Floats | None) -> list[Likeness]:
        """Other texts' likeness to these, in each space."""
        likenesses = [self.spaces[0].compare(*self._terms.transform(texts))]
        return likenesses + [space.compare(embeddings, embeddings) for space in self.spaces[1:]]

    def similar_rows(self, rows: Integers) -> list[Integers]:
        """For these rows of the Q-matrix, the first row of each item that is most like theirs."""
        similar = most_similar([space.known for space in self.spaces], self.owners[rows])
        first_rows = np.unique(self.owners, return_index=True)[1]
        return [first_rows[items] for items in similar]


def most_similar(likenesses: Sequence[Likeness], texts: Integers) -> list[Integers]:
    """For each of these texts, the few known items that are most like it over all the spaces."""
    cosines = np.sum([likeness.items[texts] for likeness in likenesses], axis=0)
    nearest = np.argsort(-cosines, kind="stable")[:, :_N_SIMILAR]
    return [items[row[items] > 0] for row, items in zip(cosines, nearest, strict=True)]


def _cosines(first: Any, second: Any) -> Floats:
    return np.asarray(safe_sparse_dot(first, second.T, dense_output=True), dtype=float)
