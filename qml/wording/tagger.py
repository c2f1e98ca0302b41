"""The estimator that checks and suggests tags from the items' wording alone."""

from collections import Counter
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from qml.arrays import Booleans, Floats, Table
from qml.data.limits import MAX_ITEMS, check_limit
from qml.data.names import counted, has_names, listing
from qml.data.q_matrix import as_q_matrix
from qml.errors import InputError
from qml.models.fitting import all_or_nothing, warn
from qml.models.q_layouts import has_steps
from qml.wording.likeness import Wording
from qml.wording.notebook import SuggestingEstimator
from qml.wording.scores import score_rows
from qml.wording.suggestions import TaggedItems, shorten
from qml.wording.texts import (
    NO_WORDING,
    as_texts,
    attribute_texts,
    embeddings_of,
    match_texts,
    own_texts,
)
from qml.wording.weighing import (
    CandidateRows,
    bayes_factors,
    decide,
    is_informative,
    likeliest_tags,
    siding_with,
    weigh,
)

_USELESS = "The wording predicts the items' tags no better than chance"


class ItemTagger(SuggestingEstimator):
    """Check a Q-matrix against the wording of its items, and tag new items. No answers are needed.

    Each item is judged by the other items' tags and the attributes' names. Nothing is trained
    beforehand: the test itself shows how far its wording can be trusted.

    Parameters
    ----------
    q : DataFrame or array of shape (n_items, n_attributes)
        A row of zeros is an item that has no tags yet, and is given some.
    encoder : str or path, optional
        A sentence-embedding model, by its name on the Hugging Face hub or its folder, which needs
        the extra ``text``. Any object with ``encode(texts)`` serves too, but cannot be saved.
    descriptions : Series or dict, optional
        What each attribute means, by its name.

    Attributes
    ----------
    q_matrix_ : DataFrame or array
        The revised Q-matrix, in the form that `q` had.
    probabilities_ : DataFrame or array
        The probability that each entry is 1.
    suggestions_ : DataFrame
        A row for each item that is "changed", "doubtful" or "new", as ``status`` says: its
        ``expert`` tags and their ``doubt``, the ``suggested`` ones and their ``probability``, its
        ``text``, the most ``similar`` items with their tags, and the first one's ``similar_text``.
    informative_ : bool
        Whether the wording predicts the tags better than chance. If not, none is changed.
    evidence_ : float
        The log Bayes factor for that.

    See Also
    --------
    QMatrixReviser : Joins the wording with the answers, if given ``item_texts``.

    Examples
    --------
    >>> import pandas as pd
    >>> texts = [f"{n}/9 + 1/9" for n in range(20)] + [f"Solve {n}x = 8" for n in range(20)]
    >>> q = pd.DataFrame({"fractions": [1] * 21 + [0] * 19, "equations": [0] * 21 + [1] * 19})
    >>> tagger = qml.ItemTagger(q).fit(texts)
    >>> tagger.suggestions_[["item", "expert", "suggested"]].to_numpy().tolist()
    [[20, 'fractions', 'equations']]
    >>> tagger.predict(["Solve 3y = 12"]).to_dict("records")
    [{'fractions': 0, 'equations': 1}]
    """

    def __init__(self, q: Table, encoder: Any = None, descriptions: Any = None) -> None:
        self.q = q
        self.encoder = encoder
        self.descriptions = descriptions

    @all_or_nothing
    def fit(self, texts: Any = None, y: None = None) -> Self:
        """Weigh the tags against `texts`: a Series or dict by item, or a list in the order of `q`.

        By default they are those that `read_q_matrix` found in the Q-matrix's file.
        """
        self._read(texts)
        expert, is_tagged = self.q_.entries, self._is_tagged
        candidates = CandidateRows(expert[is_tagged])
        scores = score_rows(self._wording, candidates.rows, candidates.written)
        posterior, self.weights_, self.evidence_ = weigh(scores, candidates)
        probabilities, revised = np.zeros(expert.shape), expert.copy()
        probabilities[is_tagged] = posterior @ candidates.rows
        if self.informative_:
            revised[is_tagged] = decide(expert[is_tagged], probabilities[is_tagged])
        else:
            warn(f"{_USELESS}. More items, the attributes' descriptions or an encoder may help.")
        known = [space.known for space in self._wording.spaces]
        tables = [self._bank.suspects(known, candidates, posterior, revised[is_tagged])]
        if not is_tagged.all():
            probabilities[~is_tagged], table = self._tag(self.texts_[~is_tagged])
            revised[~is_tagged] = likeliest_tags(probabilities[~is_tagged])
            tables.append(table)
        self.q_matrix_ = self.q_.like_input(revised.astype(int))
        self.probabilities_ = self.q_.like_input(siding_with(revised, probabilities))
        self.suggestions_ = pd.concat(tables, ignore_index=True)
        return self

    @property
    def informative_(self) -> bool:
        check_is_fitted(self)
        return is_informative(self.evidence_, self._is_tagged.sum())

    def predict(self, texts: Any) -> Table:
        """The tags of new items (item × attribute), at least one for each."""
        new = self._new_texts(texts)
        return self._labelled(likeliest_tags(self._tag(new)[0]).astype(int), new.index)

    def predict_proba(self, texts: Any) -> Table:
        """The probability that each new item needs each attribute."""
        new = self._new_texts(texts)
        return self._labelled(self._tag(new)[0], new.index)

    def suggest(self, texts: Any) -> pd.DataFrame:
        """The tags of new items with their reasons, in the columns of `suggestions_`."""
        return self._tag(self._new_texts(texts))[1]

    def summary(self) -> str:
        """What the wording found, in a sentence."""
        if not self.informative_:
            return "No tag was changed, and new ones are guesses: this wording says too little."
        counts = Counter(self.suggestions_["status"])
        return (
            f"The wording changes the tags of {counts['changed']:,} of "
            f"{counted(self._is_tagged.sum(), 'item')}, and doubts {counts['doubtful']:,} more."
        )

    def _rows_to_show(self) -> pd.DataFrame:
        table = self.suggestions_.drop(columns="similar_text")
        return table.assign(text=table["text"].map(shorten))

    def _read(self, texts: Any) -> None:
        if has_steps(self.q):
            raise InputError(
                "ItemTagger takes one row for each item, since its steps share a text. "
                "Give it q.groupby(level=0).max()."
            )
        self.q_ = as_q_matrix(self.q)
        texts = own_texts(self.q) if texts is None else texts
        if texts is None:
            raise InputError(NO_WORDING)
        self.texts_ = match_texts(texts, self.q_.items)
        known = self.texts_[self._is_tagged].tolist()
        if sum(map(bool, known)) < 2:
            raise InputError("The wording of at least two items with tags is needed to learn from.")
        if len(unused := self.q_.attributes[~self.q_.entries.any(axis=0)]):
            warn(
                f"No item has {listing(unused)}, so it is never suggested. Tag a few items with it."
            )
        self.attribute_texts_ = attribute_texts(self.q_.attributes, self.descriptions)
        self.embeddings_ = embeddings_of([*known, *self.attribute_texts_], self.encoder)
        self.__dict__.pop("_wording", None)

    @property
    def _is_tagged(self) -> Booleans:
        return self.q_.entries.sum(axis=1) > 0

    @property
    def _bank(self) -> TaggedItems:
        return TaggedItems(self.q_.frame()[self._is_tagged], self.texts_[self._is_tagged])

    @cached_property
    def _wording(self) -> Wording:
        """Large, and quick to make again, so a model file leaves it out."""
        known = self.texts_[self._is_tagged].tolist()
        return Wording(known, self.attribute_texts_, np.arange(len(known)), self.embeddings_)

    def _new_texts(self, texts: Any) -> pd.Series:
        check_is_fitted(self)
        new = as_texts([texts] if isinstance(texts, str) else texts)
        if new.empty:
            raise InputError("There are no texts to tag.")
        check_limit(len(new), MAX_ITEMS, "new items at a time")
        if not self.informative_:
            warn(f"{_USELESS}, so those of new items are little more than guesses.")
        return new

    def _tag(self, texts: pd.Series) -> tuple[Floats, pd.DataFrame]:
        """The probability of each entry of new items, and their suggestions."""
        if len(blank := texts.index[texts == ""]):
            raise InputError(f"Item {listing(blank)} has no text, so it cannot be tagged.")
        candidates, new = CandidateRows(self.q_.entries[self._is_tagged]), texts.tolist()
        likenesses = self._wording.compare(new, embeddings_of(new, self.encoder))
        scores = score_rows(self._wording, candidates.rows, candidates.written, likenesses)
        frequencies = candidates.is_written.mean(axis=0)
        posterior = frequencies * bayes_factors(scores, self.weights_, frequencies)
        probabilities = (posterior @ candidates.rows).clip(0, 1)
        tags = likeliest_tags(probabilities)
        return probabilities, self._bank.newcomers(texts, likenesses, candidates, posterior, tags)

    def _labelled(self, values: Table, items: pd.Index) -> Table:
        if self.q_.labelled or has_names(items):
            return pd.DataFrame(values, items, self.q_.attributes)
        return values
