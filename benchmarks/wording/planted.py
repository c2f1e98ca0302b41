"""Misfile items of real tests whose wording is known, and count how many are found.

    python -m benchmarks wording.planted [--encoder MODEL] [--parts alone,joined,useless,speed]

Each set has a folder with q_matrix.csv and items.csv. Found is the share of misfiled items among as
many of the most doubted ones. Repair is as in revision.planted. Changed is the share of the
published rows that change when nothing is planted.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import qml
from benchmarks.inputs import SHARED
from benchmarks.markdown import print_frame
from benchmarks.timing import best_seconds
from qml.arrays import Floats
from qml.simulation import misspecify
from qml.wording.encoders import embed

BANKS = (
    "codeworkout dbe_kt22 eedi_subjects elearning22 oatutor_algebra smartpaper tal_scq5k_en "
    "tal_scq5k_zh"
)
ANSWERED = {
    "Achievement tests": "dbe_kt22 timss07 timss07_g8_math timss11_g4_aut",
    "Other tests": "bfi25 fractions npi40 probability",
}
RESPONSES = {"timss07_g8_math": "timss07_g8_rus"}
SEED, N_FOLDS, N_SHUFFLES = 2024, 5, 20


class Remembering:
    """An encoder that embeds each text once, since the study fits the same texts many times."""

    def __init__(self, encoder: Any) -> None:
        self._vector = cache(lambda text: embed([text], encoder)[0])

    def encode(self, texts: list[str]) -> list[Floats]:
        return list(map(self._vector, texts))


def read_set(shared: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    folder = shared / "wording" / name
    q = pd.read_csv(folder / "q_matrix.csv", index_col=0)
    return q, pd.read_csv(folder / "items.csv", index_col=0).loc[q.index, "text"]


def planted(q: pd.DataFrame, fit: Callable[[pd.DataFrame], Any], share: float) -> dict[str, float]:
    generator, true = np.random.default_rng(SEED), q.to_numpy()
    found, before, after = [], 0, 0
    for _ in range(4 if len(q) > 90 else 10):
        expert = misspecify(true, share, generator, "mistag")
        fitted, is_wrong = fit(pd.DataFrame(expert, q.index, q.columns)), (expert != true).any(1)
        doubts = np.abs(fitted.probabilities_.to_numpy() - expert).max(axis=1)
        found.append(is_wrong[np.argsort(-doubts)[: is_wrong.sum()]].mean())
        before += (expert != true).sum()
        after += (fitted.q_matrix_.to_numpy() != true).sum()
    changed = (fit(q).q_matrix_ != q).any(axis=1).mean()
    return {"found": np.mean(found), "repair": 1 - after / before, "changed": changed}


def new_items(q: pd.DataFrame, texts: pd.Series, encoder: Any) -> dict[str, float]:
    """Hide a fifth of the items at a time: is the likeliest tag one of theirs, and as sure?"""
    folds = np.random.default_rng(SEED).permutation(len(q)) % N_FOLDS
    probabilities = pd.concat(
        qml.ItemTagger(q[folds != fold], encoder).fit(texts).predict_proba(texts[folds == fold])
        for fold in range(N_FOLDS)
    ).loc[q.index]
    is_right = q.to_numpy()[np.arange(len(q)), probabilities.to_numpy().argmax(axis=1)]
    return {"new: right": is_right.mean(), "new: claimed": probabilities.max(axis=1).mean()}


def alone(shared: Path, encoder: Any, share: float) -> None:
    rows = {}
    for name in BANKS.split():
        q, texts = read_set(shared, name)
        rows[name] = planted(q, lambda q, t=texts: qml.ItemTagger(q, encoder).fit(t), share)
        rows[name] |= new_items(q, texts, encoder)
    print_with_mean(rows, "Wording alone")


def joined(shared: Path, encoder: Any, share: float) -> None:
    def revise(q: pd.DataFrame, X: pd.DataFrame, **options: Any) -> Any:
        return qml.QMatrixReviser(q, **options).fit(X)

    for title, names in ANSWERED.items():
        rows = {}
        for name in names.split():
            q, texts = read_set(shared, name)
            X = pd.read_csv(
                shared / "data" / RESPONSES.get(name, name) / "responses.csv", index_col=0
            )
            X = X[q.index].dropna(how="all").sample(frac=1, random_state=SEED).head(3000)
            answers = planted(q, partial(revise, X=X), share)
            rows[name] = {f"answers: {key}": value for key, value in answers.items()}
            rows[name] |= planted(q, partial(revise, X=X, item_texts=texts, encoder=encoder), share)
        print_with_mean(rows, title)


def useless(shared: Path, encoder: Any, share: float) -> None:
    """How often shuffled texts pass for informative, beside the evidence of the right ones."""
    generator, rows = np.random.default_rng(SEED), {}
    for name in sorted({*BANKS.split(), *" ".join(ANSWERED.values()).split()}):
        q, texts = read_set(shared, name)
        shuffles = (generator.permutation(texts) for _ in range(N_SHUFFLES))
        fits = [qml.ItemTagger(q, encoder).fit(shuffled) for shuffled in shuffles]
        rows[name] = {
            "evidence": qml.ItemTagger(q, encoder).fit(texts).evidence_,
            "shuffled: most evidence": max(fit.evidence_ for fit in fits),
            "shuffled: informative": np.mean([fit.informative_ for fit in fits]),
        }
    print_with_mean(rows, "Shuffled wording")


def speed(shared: Path, encoder: Any, share: float) -> None:
    """The banks put together, with all their attributes."""
    sets = [read_set(shared, name) for name in BANKS.split()[1:]]
    q, texts = (pd.concat(parts, ignore_index=True).head(2000) for parts in zip(*sets, strict=True))
    q = q.loc[:, q.any()].fillna(0)
    seconds = best_seconds(lambda: qml.ItemTagger(q).fit(texts), 2, time.process_time)
    print(f"{len(q):,} items and {q.shape[1]} attributes: {seconds:.1f} s of processor time\n")


def print_with_mean(rows: dict[str, dict[str, float]], title: str) -> None:
    table = pd.DataFrame(rows).T.rename_axis("set")
    table.loc["mean"] = table.mean()
    print_frame(table, title)


PARTS = {part.__name__: part for part in (alone, joined, useless, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=SHARED)
    parser.add_argument("--encoder")
    parser.add_argument("--parts", default=",".join(PARTS))
    parser.add_argument("--share", type=float, default=0.15, help="of the items to misfile")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    remembering = arguments.encoder and Remembering(arguments.encoder)
    for part in arguments.parts.split(","):
        PARTS[part](arguments.folder, remembering, arguments.share)
