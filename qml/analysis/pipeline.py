"""The one pipeline: clean, then impute, revise or fit, then diagnose. Each command runs a part.

A stage is imported when it is reached, so that ``qml check`` does not wait for the models.
"""

from dataclasses import replace
from numbers import Integral
from typing import Any, cast

import pandas as pd
from sklearn.base import clone

from qml.analysis.design import FLAGS, Design, split_columns, with_columns
from qml.analysis.record import Origin, announce, make_record, noting_warnings, settings_of
from qml.arguments import make_generator
from qml.arrays import Table
from qml.cleaning.cleaned import Cleaned
from qml.cleaning.cleaner import Cleaner, clean
from qml.data.codes import CODE_OPTIONS, Coding
from qml.data.names import listing, name_keys
from qml.data.q_matrix import as_q_matrix, validate_q_matrix
from qml.data.scales import check_range, read_max_scores
from qml.data.side_by_side import HEADINGS, stack_occasions
from qml.errors import InputError
from qml.io.full_marks import max_scores_in_headings
from qml.models.q_layouts import as_layout, by_step, has_steps, validate_steps

_CLEANING = set(Cleaner(None).get_params()) - {"q"}
_NOT_FITTING = _CLEANING - {"max_score"}


class Job:
    """One test on its way through the pipeline. Making it cleans the responses.

    The arguments are those of `qml.analyze`. Without a `model`, nothing can be fitted.

    Attributes
    ----------
    cleaned : Cleaned
        With labels, also for arrays. Its `data` is what every later stage is given.
    design : Design
    estimator
        The model, not yet fitted.
    layout : QLayout
    all_rows, rows : QMatrix
        The rows that a revision is of, items or steps: before cleaning, and after.
    seed : int
    origin : Origin
    """

    def __init__(
        self,
        X: Table,
        q: Any,
        model: Any = None,
        *,
        times: Table = None,
        random_state: Any = 0,
        n_jobs: int | None = -1,
        origin: Origin | None = None,
        occasion_order: Any = None,
        **options: Any,
    ) -> None:
        generator, is_seed = make_generator(random_state), isinstance(random_state, Integral)
        self.seed = int(random_state if is_seed else generator.integers(2**32))
        self.n_jobs, self.origin = n_jobs, origin or Origin()
        self._fits: dict[bytes, Any] = {}
        given = {key: value for key in FLAGS if (value := options.pop(key, None)) is not None}
        if "max_score" in options:
            from qml.analysis.model_choice import resolve_max_score

            X, q, options["max_score"] = resolve_max_score(X, q, options["max_score"])
        elif (tops := self._points_in_headings(X, q, model, options)) is not None:
            options["max_score"] = tops
        fitting = {name: options[name] for name in options.keys() - _NOT_FITTING}
        if "estimation" in fitting:  # in the pipeline, "method" is the revision's
            fitting["method"] = fitting.pop("estimation")
        cleaning = {name: options[name] for name in options.keys() & _CLEANING}
        if model is not None:
            from qml.analysis.model_choice import check_options, configure, narrow_choice

            model, self._may_choose = narrow_choice(model, fitting)
            cleaning["max_score"] = check_options(model, fitting, _CLEANING, q)
        elif "max_score" in options or has_steps(q):
            from qml.analysis.model_choice import highest_score

            cleaning["max_score"] = highest_score(options.get("max_score"), q)
        announce("Cleaning and checking")
        with noting_warnings(self.origin.warnings):
            self.layout = as_layout(q)
            if isinstance(occasions := given.get("occasions"), str) and occasions == HEADINGS:
                X = stack_occasions(X, as_q_matrix(self.layout.by_item))
            X, named = split_columns(X, given)
            _refuse_items(named, self.layout.by_item)
            cleaned = clean(X, self.layout.by_item, times=times, **cleaning)
            if not has_steps(q) and _is_right_or_wrong(cleaned, fitting.get("max_score")):
                del fitting["max_score"], cleaning["max_score"]
                cleaned = clean(X, self.layout.by_item, times=times, **cleaning)
            cleaned = cleaned if named is None else with_columns(cleaned, named)
            weight_kind = options.get("weight_kind", getattr(model, "weight_kind", "sampling"))
            self.design = Design.read(cleaned, given, occasion_order, weight_kind)
            cleaned = self.design.apply(cleaned.with_labels())
        self.cleaned = replace(cleaned, log=self.origin.log.after(cleaned.log))
        self.all_rows = self.cleaned.cleaner.q_
        self.rows = validate_q_matrix(self.cleaned.q_matrix)
        if has_steps(q):
            kept = cast(Any, self.layout.narrow)(cleaned.q_matrix, cleaned.cleaner.kept_items_)
            self.all_rows, self.rows = (by_step(*validate_steps(table)) for table in (q, kept))
        if model is not None:
            self.estimator = configure(model, fitting, self.layout, cleaned, self.seed)
        elif fitting.get("max_score") is not None:  # otherwise the fit checks each item's own
            answers = cleaned.recorded.data
            check_range(answers, read_max_scores(fitting["max_score"], answers.items))

    def _points_in_headings(self, X: Table, q: Any, model: Any, options: dict[str, Any]) -> Any:
        """The `max_score` that the headings declare, for a model that takes one and has none."""
        if not isinstance(q, pd.DataFrame) or has_steps(q) or options.get("key") is not None:
            return None
        coding = Coding(**{name: options.get(name) for name in ("recode", *CODE_OPTIONS)})
        if (tops := max_scores_in_headings(X, q, coding)) is None:
            return None
        from qml.analysis.model_choice import as_estimator, narrow_choice

        if (
            as_estimator(narrow_choice(model or "gdina", ())[0]).get_params().get("max_score", 1)
            is not None
        ):
            return None
        self.origin.log.remark("codes", "noted", "Full marks were taken from the headings.")
        return tops

    @property
    def is_binary(self) -> bool:
        """Whether every item is taken as right or wrong."""
        return bool(self.cleaned.cleaner.max_score == 1)

    def choose_model(self) -> pd.DataFrame:
        """If the choice is open, make the model that predicts hidden answers better the job's.

        Returns the table of `compare_on_hidden_answers`, which otherwise has no rows.
        """
        from qml.analysis.choosing import NO_CHOICE, compare_on_hidden_answers
        from qml.analysis.model_choice import by_degrees

        if not self._may_choose or self.design.occasions is not None:
            return NO_CHOICE.copy()
        announce("Choosing the model")
        rival = by_degrees(self.estimator)
        table = compare_on_hidden_answers(rival, self.cleaned.data, self.seed)
        if table["chosen"].get("partial_mastery", False):
            self.estimator, self._fits = rival, {}
        return table

    def fit_by_group(self) -> None:
        """From now on, each group has its own distribution of profiles in a fit."""
        data = replace(self.cleaned.data, groups=self.design.groups)
        self.cleaned, self._fits = replace(self.cleaned, data=data), {}

    def fit(self, q: pd.DataFrame | None = None) -> Any:
        """The model under a revised Q-matrix, or else the expert's. Each is fitted only once."""
        key = _key(self.rows.frame() if q is None else q)
        if key not in self._fits:
            announce(f"Fitting the {'given' if q is None else 'revised'} Q-matrix")
            model = clone(self.estimator)
            if q is not None:
                model.set_params(q=self.rows.like_input(q.to_numpy()))
            self._fits[key] = model.fit(self.cleaned.data)
        return self._fits[key]

    def record(self, model: Any = None, **settings: Any) -> dict[str, Any]:
        """The input files, the settings of the cleaning and the `model`, the seed and versions."""
        fitting = {} if model is None else {"model": type(model).__name__} | settings_of(model)
        cleaning = settings_of(self.cleaned.data.cleaner)
        # The record is passed around with the results, so it says only whether there was a key.
        cleaning["key"] = cleaning["key"] is not None
        design = dict.fromkeys(FLAGS) | self.design.record
        return self.origin.record | make_record(cleaning | fitting | design | settings, self.seed)


def _is_right_or_wrong(cleaned: Cleaned, max_score: Any) -> bool:
    """Whether each item is declared to be worth 1, and nobody has a part of that."""
    is_whole = cleaned.data.levels is None and cleaned.data.scores.max() <= 1
    return max_score is not None and bool((pd.Series(max_score) == 1).all() and is_whole)


def _refuse_items(named: pd.DataFrame | None, q: Table) -> None:
    if named is not None:
        is_item = pd.Index(name_keys(named.columns)).isin(name_keys(as_q_matrix(q).items))
        if is_item.any():
            raise InputError(
                f"Column {listing(named.columns[is_item])} is an item of the Q-matrix, so it "
                "cannot also hold groups, weights, clusters or occasions."
            )


def _key(q: pd.DataFrame) -> bytes:
    return q.to_numpy(dtype=bool).tobytes()
