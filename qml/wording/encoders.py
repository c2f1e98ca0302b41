"""Texts as vectors from a sentence-embedding model that the user names."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from qml.arrays import Floats
from qml.errors import InputError


def embed(texts: Sequence[str], encoder: Any) -> Floats:
    """A vector of unit length for each text, and zeros for an empty one.

    `encoder` is a model's name on the Hugging Face hub, its folder, or an object with ``encode``.
    """
    model = _load(os.fspath(encoder)) if isinstance(encoder, str | os.PathLike) else encoder
    if not hasattr(model, "encode"):
        raise InputError(
            "encoder must be the name or the folder of a sentence-embedding model, or an object "
            f"with a method encode; got a {type(encoder).__name__}."
        )
    vectors = np.asarray(model.encode(list(texts)), dtype=np.float32)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / lengths.clip(1e-12) * np.array([[bool(text)] for text in texts])


@lru_cache(maxsize=1)
def _load(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        message = "An encoder needs sentence-transformers: install the extra qml-cdm[text]."
        raise InputError(message) from error
    try:
        return SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise InputError(f"The encoder {name!r} cannot be loaded: {error}") from error
