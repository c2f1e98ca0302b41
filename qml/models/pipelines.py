"""The steps of a scikit-learn Pipeline, however it is put together."""

from typing import Any

from sklearn.pipeline import Pipeline


def flat_steps(estimator: Any) -> list[Any]:
    """The estimators in order, with nested Pipelines opened and "passthrough" left out."""
    if not isinstance(estimator, Pipeline):
        return [estimator]
    steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    return [inner for step in steps for inner in flat_steps(step)]
