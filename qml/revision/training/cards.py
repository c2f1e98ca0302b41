"""A trained model's card: where it came from, and how well it does on tests that it never saw."""

import hashlib
import json
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

import qml
from qml.errors import InputError
from qml.files import replacing
from qml.revision.shipped import shipped_model
from qml.revision.task import Method, Revision
from qml.revision.training.examples import Example, Trainer
from qml.simulation.recovery import calibration_error, q_recovery
from qml.storage import save

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "skops")


def held_out_scores(trainer: Trainer, model: Method, examples: Sequence[Example]) -> dict[str, Any]:
    """The scores of the model, of leaving the Q-matrix alone, and of the shipped model if any."""
    revisions = trainer.decide(model, examples)
    scores: dict[str, Any] = {
        "verdict": "There is no shipped model to compare it with.",
        "model": _score(trainer, revisions, examples),
        "unchanged": _recovery(examples, [Revision(example.q) for example in examples]),
        "shipped": None,
    }
    # When features change, the shipped model cannot read them until it has been made again.
    with suppress(ValueError):
        if shipped := shipped_model(trainer.name, examples[0].q.shape[1]):
            others = trainer.decide(shipped, examples)
            gains = pd.Series(
                (own.q == example.truth).mean() - (other.q == example.truth).mean()
                for example, own, other in zip(examples, revisions, others, strict=True)
            )
            scores |= {
                "verdict": verdict(gains),
                "shipped": _score(trainer, others, examples),
                "gain_over_shipped": _rounded({"qrr": gains.mean(), "standard_error": gains.sem()}),
            }
    return scores


def verdict(gains: pd.Series) -> str:
    """From each held-out test's gain in QRR over the shipped model; by a paired t test at 5%."""
    if len(gains) < 2:
        return "One held-out test cannot show whether it is better than the shipped model."
    gain, error = gains.mean(), gains.sem()
    finding, advice = "not shown to be better than", "Keep the shipped model."
    if abs(gain) > stdtrit(len(gains) - 1, 0.975) * error:
        finding = "better than" if gain > 0 else "worse than"
        advice = "That holds for tests like the simulated ones." if gain > 0 else advice
    return (
        f"It is {finding} the shipped model: on {len(gains):,} held-out tests its QRR differs by "
        f"{gain:+.4f}, with a standard error of {error:.4f}. {advice}"
    )


def library_versions() -> dict[str, str]:
    return {"qml": qml.__version__} | {name: version(name) for name in _LIBRARIES}


def card_path(model_path: Path) -> Path:
    return model_path.with_suffix(".card.json")


def check_model_path(path: Path) -> None:
    """Raise unless the path is free, or holds the model of an earlier training run."""
    if path.exists() and not (card_path(path).is_file() and zipfile.is_zipfile(path)):
        raise InputError(f"{path} exists, and qml train did not write it. Choose another name.")


def write_model(model: Method, card: dict[str, Any], path: Path) -> None:
    """Write the model and, beside it, its card, which gains the file's name, size and hash."""
    with replacing(path) as draft, replacing(card_path(path)) as card_draft:
        save(model, draft)
        content = draft.read_bytes()
        digest = hashlib.sha256(content).hexdigest()
        card["file"] = {"name": path.name, "bytes": len(content), "sha256": digest}
        card_draft.write_text(json.dumps(card, indent=2, default=repr) + "\n", encoding="utf-8")


def _score(
    trainer: Trainer, revisions: list[Revision], examples: Sequence[Example]
) -> dict[str, Any]:
    probabilities = np.concatenate([np.asarray(at.probabilities).ravel() for at in revisions])
    truth = np.concatenate([example.truth.ravel() for example in examples])
    scores = trainer.scores(examples, revisions)
    scores["calibration_error"] = calibration_error(probabilities, truth)
    return _rounded(scores) | _recovery(examples, revisions)


def _recovery(examples: Sequence[Example], revisions: list[Revision]) -> dict[str, Any]:
    rates = pd.DataFrame(
        [q_recovery(at.truth, at.q, q) for at, (q, *_) in zip(examples, revisions, strict=True)],
        [example.test.block for example in examples],
    )
    by_block = rates["qrr"].groupby(level=0, sort=False).mean()
    return _rounded(rates.mean()) | {"qrr_by_block": _rounded(by_block)}


def _rounded(scores: Any) -> dict[str, Any]:
    return {name: None if np.isnan(at) else round(float(at), 4) for name, at in scores.items()}
