"""Training the published forests, which have one row for each item."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

from qml.arrays import Floats
from qml.errors import InputError
from qml.forests.growing import grow_classifier
from qml.profiles import profile_index
from qml.revision.methods import published
from qml.revision.task import Method, Revision, Task
from qml.revision.training.examples import Example, Trainer


class ItemTrainer(Trainer):
    def __init__(self, name: str) -> None:
        self.name, self.feature_set = name, f"items-{published.FEATURE_VERSION}"

    def n_features(self, attribute_counts: set[int]) -> int:
        count, *others = counts = sorted(attribute_counts)
        if others or not 2 <= count <= published.MAX_PUBLISHED_ATTRIBUTES:
            raise InputError(
                "A published forest serves one number of attributes, from 2 to "
                f"{published.MAX_PUBLISHED_ATTRIBUTES}; the grid has {', '.join(map(str, counts))}."
            )
        return 2**count - 1

    def features(self, task: Task) -> Floats:
        """Those of all three forests, since one fit gives them all."""
        return np.stack(
            [published.item_features(task.candidates(), name) for name in published.INDICES]
        )

    def fit(
        self, examples: Sequence[Example], settings: dict[str, Any], seed: int, n_jobs: int | None
    ) -> Method:
        rows, labels = self._rows(examples), _vectors([example.truth for example in examples])
        forest = grow_classifier(rows, labels, rows.shape[1], settings, seed, n_jobs)
        return published.PublishedForest(self.name, forest)

    def decide(self, model: Any, examples: Sequence[Example]) -> list[Revision]:
        ends = np.cumsum([len(example.q) for example in examples])[:-1]
        q, probabilities, *_ = model.decide(self._rows(examples))
        return list(map(Revision, np.split(q, ends), np.split(probabilities, ends)))

    def scores(self, examples: Sequence[Example], revisions: list[Revision]) -> dict[str, float]:
        """Of whole q-vectors as classes; precision, recall and F1 are means over the classes."""
        truth = _vectors([example.truth for example in examples])
        chosen = _vectors([revision.q for revision in revisions])
        precision, recall, f1, _ = precision_recall_fscore_support(
            truth, chosen, average="macro", zero_division=0
        )
        return {
            "accuracy": np.mean(truth == chosen),
            "recall": recall,
            "precision": precision,
            "f1": f1,
            "kappa": cohen_kappa_score(truth, chosen),
        }

    def _rows(self, examples: Sequence[Example]) -> Floats:
        index = list(published.INDICES).index(self.name)
        return np.concatenate([example.features[index] for example in examples])


def _vectors(q_matrices: list[Any]) -> Any:
    """The index of every item's q-vector among the candidates."""
    return profile_index(np.concatenate(q_matrices)) - 1
