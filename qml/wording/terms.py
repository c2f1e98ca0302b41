"""Texts as vectors of weighted terms. This needs no trained model, and suits any language."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # kana and Chinese characters
_WORD = re.compile(rf"[^\W\d_{_UNSPACED}]+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_TOKEN = re.compile(rf"\\[a-z]+|{_WORD.pattern}|\d+|\S")
_CAMEL_CASE = re.compile("(?<=[a-z])(?=[A-Z])")


def word_parts(text: str) -> list[str]:
    """Runs of 3 to 5 letters in each word, and of 1 or 2 characters where there are no spaces."""
    text = _plain(text)
    parts = [part for word in _WORD.findall(text) for part in _ngrams(f" {word} ", 3, 5)]
    return parts + [part for run in _UNSPACED_RUN.findall(text) for part in _ngrams(run, 1, 2)]


def phrases(text: str) -> list[str]:
    """Words, numbers, signs and LaTeX commands, alone and in pairs."""
    return _ngrams([f"{token} " for token in _TOKEN.findall(_plain(text))], 1, 2)


def patterns(text: str) -> list[str]:
    """Runs of up to three tokens with all numbers made alike, so that 3/4 matches 5/8."""
    tokens = _TOKEN.findall(re.sub(r"\d+", "0", _plain(text)))
    return _ngrams([f"{token} " for token in tokens], 1, 3)


class TermVectorizer:
    """Turns texts into two tables of TF-IDF, with rows of unit length.

    The first is for comparing items. The three kinds of term count equally in it, and a term that
    only one text has is left out, since it would only weaken the terms that link this text to
    others. The second has all the word parts, and is for comparing an item with a skill's name.
    """

    def fit_transform(self, texts: Sequence[str]) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        counts = _count(texts)
        self._is_shared = [table.getnnz(axis=0) > 1 for table in counts]
        self._weighting = [TfidfTransformer(sublinear_tf=True).fit(table) for table in counts]
        return self._weigh(counts)

    def transform(self, texts: Sequence[str]) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        return self._weigh(_count(texts))

    def _weigh(
        self, counts: list[sparse.csr_matrix]
    ) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
        tables = [idf.transform(table) for idf, table in zip(self._weighting, counts, strict=True)]
        pairs = zip(tables, self._is_shared, strict=True)
        shared = [normalize(table.multiply(is_shared)) for table, is_shared in pairs]
        return sparse.hstack(shared, "csr") / np.sqrt(len(tables)), tables[0]


def _count(texts: Sequence[str]) -> list[sparse.csr_matrix]:
    return [
        HashingVectorizer(analyzer=kind, alternate_sign=False, norm=None).transform(texts)
        for kind in (word_parts, phrases, patterns)
    ]


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", _CAMEL_CASE.sub(" ", text)).casefold()


def _ngrams(units: Sequence[str], shortest: int, longest: int) -> list[str]:
    return [
        "".join(units[start : start + length])
        for length in range(shortest, longest + 1)
        for start in range(len(units) - length + 1)
    ]
