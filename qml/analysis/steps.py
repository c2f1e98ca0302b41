"""`qml.analyze`: the steps from responses and an expert's Q-matrix to a diagnosis."""

import os
import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from qml.analysis.decisions import Decisions, accepted, apply_decisions, read_decisions, review_form
from qml.analysis.gap_tables import describe_gaps
from qml.analysis.labels import labelled
from qml.analysis.model_tables import item_and_parameter_tables, mastery_table
from qml.analysis.record import announce, make_record, noting_warnings
from qml.analysis.result import Analysis, Revised
from qml.arguments import make_generator, require_number
from qml.arrays import Table
from qml.data.cleaning import Cleaned, Cleaner, clean
from qml.data.log import Log
from qml.data.names import listing
from qml.data.q_checks import check_q_matrix
from qml.diagnostics.bootstrap import bootstrap_consistency
from qml.diagnostics.mastery import check_mastery_rates
from qml.diagnostics.tables import attribute_table
from qml.errors import InputError
from qml.files import FilePath
from qml.models.gdina import GDINA
from qml.models.options import read_item_models
from qml.revision.comparison import compare_fits, predicts_worse
from qml.revision.locks import align_locks
from qml.revision.methods import as_method
from qml.revision.reviser import QMatrixReviser
from qml.revision.signal import q_matrix_signal

_CLEANING = set(Cleaner(None).get_params()) - {"q", "max_score"}
_FEW_PROFILES = 8
_FITTING = set(GDINA(None).get_params()) - {"q", "random_state"}


def analyze(
    X: Table,
    q: Table,
    *,
    method: Any = "forest",
    locked: Any = None,
    keep_q: bool = False,
    review: pd.DataFrame | FilePath | None = None,
    second_rater: Table = None,
    times: Table = None,
    support: bool = False,
    n_resamples: int = 0,
    random_state: Any = 0,
    n_jobs: int | None = -1,
    **options: Any,
) -> Analysis:
    """Clean the responses, check and revise the Q-matrix, fit G-DINA, and diagnose each person.

    Parameters
    ----------
    X : DataFrame or array of shape (n_persons, n_columns)
    q : DataFrame or array of shape (n_items, n_attributes)
    method, locked, n_jobs
        As for `QMatrixReviser`. ``method=None`` skips the revision.
    keep_q : bool
        Diagnose under the expert's Q-matrix. Changes are still proposed and compared.
        Without this or `review`, they are made if they predict held-out persons no worse.
    review : DataFrame or path, optional
        An edited review sheet. Just the changes with "yes" under ``accept`` are made.
    second_rater : optional
        As for `check_q_matrix`.
    times : optional
        As for `clean`.
    support : bool
        Also simulate whether these data can support a revision (`QMatrixReviser.support`).
    n_resamples : int
        Refits for `bootstrap_consistency`; none by default.
    random_state : int or None
    **options
        Parameters of `Cleaner`, such as ``missing_codes=[9]``, and of `GDINA`, such as
        ``item_model="auto"``. The revision itself always judges under the default `GDINA`.
        With more profiles than persons, the structure is higher-order unless one is given.
    """
    if unknown := sorted(options.keys() - _CLEANING - _FITTING):
        known = listing(sorted(_CLEANING | _FITTING), 20)
        raise InputError(f"analyze has no option {listing(unknown)}. It passes on {known}.")
    if keep_q and review is not None:
        raise InputError("Either keep the expert's Q-matrix or pass a review sheet, not both.")
    require_number("n_resamples", n_resamples, Integral, 0)
    generator = make_generator(random_state)
    seed = int(random_state if isinstance(random_state, Integral) else generator.integers(2**32))
    cleaning = {name: options[name] for name in _CLEANING & options.keys()}
    fitting = {name: options[name] for name in _FITTING & options.keys()}

    with noting_warnings() as notes:
        announce("Cleaning and checking")
        cleaned = labelled(clean(X, q, times=times, **cleaning))
        whole_q, checks = cleaned.cleaner.q_.frame(), cleaned.check_q_matrix(second_rater)
        decisions = None if review is None else read_decisions(review, whole_q)
        locks = cleaned.cleaner.q_.frame(align_locks(locked, cleaned.cleaner.q_))
        reviser = None
        if method is not None:
            as_method(method)  # an unknown name is refused before any fit
            kept_locks = locks.loc[cleaned.q_matrix.index, cleaned.q_matrix.columns]
            reviser = QMatrixReviser(cleaned.q_matrix, method, kept_locks, seed, n_jobs)

        announce("Fitting the expert's Q-matrix")
        expert = _fit(_estimator(cleaned, fitting, seed), cleaned)
        evidence = _revise(reviser, cleaned, decisions, support)
        form = review_form(evidence.pop("sheet", None), whole_q, decisions)
        revised_q = apply_decisions(cleaned.q_matrix, accepted(form))
        refitted = expert
        if not revised_q.equals(cleaned.q_matrix):
            announce("Fitting the revised Q-matrix")
            refitted = _fit(clone(expert).set_params(q=revised_q), cleaned)
        comparison = compare_fits(expert, refitted, *cleaned.in_fit())
        if review is None and not keep_q and predicts_worse(comparison):
            form["accept"], refitted = "no", expert
        model = expert if keep_q else refitted
        revised = Revised(
            expert_q_matrix=whole_q,
            q_matrix=apply_decisions(whole_q, accepted(form)),
            review_sheet=form,
            comparison=comparison,
            used="expert" if model is expert else "revised",
            signal=q_matrix_signal(cleaned.in_fit()[0], cleaned.q_matrix, random_state=seed),
            **evidence,
        )

        announce("Diagnosing")
        tables = _diagnose(model, cleaned, n_resamples, seed, n_jobs)
        model.cleaner_ = cleaned.cleaner.for_next_cohort()

    settings = {
        "method": method,
        "keep_q": bool(keep_q),
        "reviewed": review is not None,
        "locked": [entry for entry, is_locked in locks.stack().items() if is_locked],
        "support": bool(support),
        "n_resamples": n_resamples,
        **{name: getattr(model.cleaner_, name) for name in sorted(_CLEANING)},
        **{name: getattr(model, name) for name in sorted(_FITTING)},
    }
    checks_by_stage = {"expert": checks}
    if refitted is not expert:
        checks_by_stage["revised"] = check_q_matrix(revised_q)
    return Analysis(
        model=model,
        cleaned=replace(cleaned, log=_with_mastery_rates(cleaned.log, model)),
        revised=revised,
        q_checks=pd.concat(checks_by_stage, names=["q_matrix", None]).droplevel(1).reset_index(),
        **tables,
        warnings=notes,
        record=make_record(settings, seed),
        inputs=[
            path for path in (review, cleaning.get("key")) if isinstance(path, str | os.PathLike)
        ],
    )


def _estimator(cleaned: Cleaned, fitting: dict[str, Any], seed: int) -> GDINA:
    model = GDINA(cleaned.q_matrix, random_state=seed, **fitting)
    n_attributes, n_persons = cleaned.q_matrix.shape[1], (~cleaned.set_aside).sum()
    # A free share for each of more profiles than persons makes verdicts look surer than they are.
    if "structure" not in fitting and 2**n_attributes > max(n_persons, _FEW_PROFILES):
        model.set_params(structure="higher_order")
    if not isinstance(model.item_model, str):  # it may name items that were set aside
        names = read_item_models(model.item_model, cleaned.cleaner.q_)
        model.set_params(item_model=pd.Series(names)[cleaned.cleaner.kept_items_].tolist())
    return model


def _fit(model: GDINA, cleaned: Cleaned) -> GDINA:
    return model.fit(cleaned.data)


def _revise(
    reviser: QMatrixReviser | None, cleaned: Cleaned, decisions: Decisions | None, support: bool
) -> dict[str, Any]:
    """Fit the reviser, and gather its evidence."""
    if reviser is None:
        return {}
    announce("Revising the Q-matrix")
    X, given = cleaned.in_fit()
    asked = pd.Series(decisions).unstack() if decisions else pd.DataFrame()
    asked = asked.reindex_like(cleaned.q_matrix).eq(True)
    # These make many trial fits, whose trouble to converge says nothing about the diagnosis.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        reviser.fit(X, administered=given)
        return {
            "sheet": reviser.review(X, entries=asked),
            "probabilities": reviser.probabilities_,
            "verdicts": reviser.verdicts_,
            "mesa": reviser.mesa(X),
            "support": reviser.support(X) if support else None,
        }


def _diagnose(
    model: GDINA, cleaned: Cleaned, n_resamples: int, seed: int, n_jobs: int | None
) -> dict[str, Any]:
    (X, given), agreement = cleaned.in_fit(), None
    if n_resamples:
        agreement = bootstrap_consistency(
            model, X, n_resamples, administered=given, n_jobs=n_jobs, random_state=seed
        )
    attributes = attribute_table(model, X, administered=given, agreement=agreement)
    return {
        "mastery": mastery_table(model, cleaned),
        "attributes": attributes.rename_axis("attribute"),
        **item_and_parameter_tables(model, cleaned),
        "gaps": describe_gaps(model, cleaned),
    }


def _with_mastery_rates(log: pd.DataFrame, model: GDINA) -> pd.DataFrame:
    """The cleaning log with the one gate that needs a fit."""
    extreme, gate = check_mastery_rates(model), Log()
    for name, row in extreme.iterrows():
        gate.add("mastery rates", "attribute", [name], "warning", row["reason"], row["remedy"])
    return pd.concat([log, gate.frame()], ignore_index=True) if len(extreme) else log
