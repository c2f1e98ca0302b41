"""`qml.analyze`: the whole pipeline, from responses and an expert's Q-matrix to a diagnosis."""

import os
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import pandas as pd

from qml.analysis.advising import correlations_table
from qml.analysis.comparing import check_comparable, compare_groups
from qml.analysis.growth import follow_growth, with_latest_rates
from qml.analysis.missing_tables import describe_missing
from qml.analysis.model_tables import (
    dimensionality_table,
    item_curves,
    item_tables,
    left_out,
    log_after_fit,
    person_tables,
    profile_table,
)
from qml.analysis.pipeline import Job
from qml.analysis.record import announce, noting_warnings
from qml.analysis.result import Analysis
from qml.analysis.reviewing import apply_review
from qml.analysis.revising import Proposal, is_revisable, refuse_refits_of_a_bank
from qml.analysis.tracking import PracticeAnalysis, analyze_table, as_test
from qml.arguments import require_choice, require_number
from qml.arrays import Table
from qml.cleaning.q_checks import check_q_matrix
from qml.diagnostics.bootstrap import bootstrap_consistency
from qml.diagnostics.mastery import prerequisites_of
from qml.errors import InputError
from qml.files import FilePath
from qml.parallel import at_once, one_blas_thread, thread_limit
from qml.report.language import LANGUAGES
from qml.wording.texts import match_texts, own_texts


def analyze(
    X: Table,
    q: Any,
    *,
    model: Any = "best",
    method: Any = "forest",
    locked: Any = None,
    item_texts: Any = None,
    encoder: Any = None,
    keep_q: bool = False,
    review: pd.DataFrame | FilePath | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    clusters: Any = None,
    occasions: Any = None,
    occasion_order: Any = None,
    second_rater: Table = None,
    times: Table = None,
    support: bool = False,
    n_resamples: int = 0,
    language: str = "en",
    random_state: Any = 0,
    n_jobs: int | None = -1,
    **options: Any,
) -> Analysis | PracticeAnalysis:
    """Clean the responses, check and revise the Q-matrix, fit a model, and diagnose each person.

    Parameters
    ----------
    X : DataFrame or array of shape (n_persons, n_columns)
        Or a practice log that shows learning, as for `MasteryTracker`. The result then has the
        tables ``mastery``, ``attributes``, ``items`` and ``learning_curves``, and no revision.
        Any other log is analysed as a test, from the first attempts.
    q : DataFrame or array of shape (n_items, n_attributes)
        Or whatever else the model takes, such as a list with a Q-matrix for each strategy.
    model : str or estimator
        "best" is `GDINA` or `PartialMastery`, whichever predicts hidden answers better, unless an
        option belongs to one of them. Or an `item_model` of `GDINA`; "partial-mastery", "nida",
        "polytomous", "ms-dina" or "mix-dina"; or any diagnosis model, such as
        ``qml.NIDA(None, method="mcmc")``, whose q and seed are replaced. With more profiles than
        persons, a model given by name is higher-order unless told its `structure`.
    method, locked, item_texts, encoder, n_jobs
        As for `QMatrixReviser`. ``method=None`` skips the revision, and so does the default where
        there are strategies.
    keep_q : bool
        Diagnose under the expert's Q-matrix. Changes are still proposed and compared.
        Without this or `review`, a change is made only if it is sure, and if its gain holds when
        the search is repeated without each third of the persons.
    review : DataFrame or path, optional
        An edited review sheet. Just the changes with "yes" under ``accept`` are made. Advice on
        the list of attributes is followed only if it is accepted there.
    groups, sample_weight, clusters : the name of a column of X, or a value for each row, optional
        As for `mastery_rates`. Groups are compared, and bear on nobody's own diagnosis.
    occasions : the same, optional
        X then has a row for each person and occasion, and its index holds the IDs. Or "headings",
        if the occasions stand side by side, as Q1_pre and Q1_post.
    occasion_order : list, optional
        The occasions from first to last. Needed unless their labels leave no doubt, as numbers,
        dates with a year, and "pre" and "post" do.
    second_rater : optional
        As for `check_q_matrix`.
    times : optional
        As for `clean`.
    support : bool
        Also simulate whether these data can support a revision (`QMatrixReviser.support`).
    n_resamples : int
        Refits for `bootstrap_consistency`; none by default.
    language : {"en", "zh"}
        That of the findings and the report. The tables stay in English.
    random_state : int or None
    **options
        ``max_score`` declares partial credit, as in `GDINA`; it may also name a row of X.
        Parameters of `Cleaner`, such as ``missing_codes=[9]``, and of the model, such as
        ``monotone=True``; its `method` is ``estimation=`` here. The model has no say in which
        changes are proposed.

    Returns
    -------
    Analysis

    See Also
    --------
    diagnose : The next cohort, with no refit.

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=12, n_persons=300)
    >>> analysis = qml.analyze(test.responses, test.q_matrix, model="dina", method="gdi")
    >>> analysis.findings[0].headline
    'The answers follow this Q-matrix.'
    >>> analysis.mastery.columns[:3].tolist()
    ['n_answers', 'A1_probability', 'A2_probability']
    """
    if keep_q and review is not None:
        raise InputError("Either keep the expert's Q-matrix or pass a review sheet, not both.")
    require_number("n_resamples", n_resamples, Integral, 0)
    require_choice("language", language, LANGUAGES)
    model = "best" if model is None else model
    options |= {"times": times, "n_jobs": n_jobs, "groups": groups, "clusters": clusters}
    options |= {"sample_weight": sample_weight, "occasions": occasions}
    options |= {} if occasion_order is None else {"occasion_order": occasion_order}
    method = None if isinstance(method, str) and method.lower() == "none" else method
    for_tests = {"model": model != "best", "method": method not in ("forest", None)}
    for_tests |= {"locked": locked is not None, "review": review is not None, "support": support}
    for_tests |= {"second_rater": second_rater is not None, "n_resamples": n_resamples}
    if tracked := analyze_table(X, q, for_tests, options | {"language": language}):
        return tracked
    X, q = as_test(X, q, options)
    first = Job(X, q, model, random_state=random_state, **options)

    def restart(advised: pd.DataFrame, **changes: Any) -> Job:
        return Job(X, advised, model, random_state=first.seed, **options | changes)

    job, locked, decisions, followed = apply_review(review, first, locked, restart)
    check_comparable(job)
    method = None if method == "forest" and not is_revisable(job) else method
    cleaned, data = job.cleaned, job.cleaned.data
    refuse_refits_of_a_bank(job, support, n_resamples)
    texts = own_texts(q)

    with noting_warnings(job.origin.warnings), thread_limit(n_jobs), one_blas_thread():
        checks = {"expert": _check_design(job, first, second_rater)}
        if item_texts is not None:
            texts = match_texts(item_texts, cleaned.cleaner.q_.items, "item_texts")
        proposal, omitted = Proposal(job, method, locked, texts, encoder), dict[str, str]()
        # The reviser's evidence does not depend on the model, so neither waits for the other.
        _, choice, dimensions = at_once(
            proposal.search, job.choose_model, partial(dimensionality_table, cleaned)
        )
        revised = proposal.decide(decisions, followed, keep_q, support, omitted)
        revised_q = revised.q_matrix.reindex_like(job.rows.frame())
        if not revised_q.equals(job.rows.frame()):
            checks["revised"] = check_q_matrix(revised_q)
        model = job.fit(revised_q if revised.used == "revised" else None)

        announce("Diagnosing")
        agreement = None
        if n_resamples:
            agreement = bootstrap_consistency(
                model, data, n_resamples, n_jobs=n_jobs, random_state=job.seed
            )
        _ = model.fitted_.disagreement  # any draws are sampled once, before the threads ask
        growth, on_occasions = follow_growth(job, model, omitted)
        # A model of growth says of each person what all their answers show.
        diagnosing = growth.model or model
        of_persons, of_items, gaps, by_group = at_once(
            partial(person_tables, diagnosing, cleaned, job.design, agreement),
            partial(item_tables, model, cleaned),
            partial(describe_missing, model, data),
            partial(compare_groups, job, diagnosing, omitted),
        )
        correlations = correlations_table(model, job.seed, omitted)

    record = job.record(
        model,
        estimation=model.get_params().get("method", "em"),
        method=method,
        encoder=encoder,
        keep_q=bool(keep_q),
        reviewed=review is not None,
        locked=[entry for entry, is_locked in proposal.locks.stack().items() if is_locked],
        support=bool(support),
        n_resamples=n_resamples,
    )
    has_order = not isinstance(getattr(model, "structure", ""), str)
    paths = [path for path in (review, cleaned.cleaner.key) if isinstance(path, str | os.PathLike)]
    return Analysis(
        model=model,
        cleaned=replace(cleaned, log=log_after_fit(model, cleaned.log)),
        revised=revised,
        q_checks=pd.concat(checks, names=["q_matrix", None]).droplevel(1).reset_index(),
        mastery=of_persons["mastery"],
        attributes=with_latest_rates(of_persons["attributes"], growth),
        dimensionality=dimensions,
        profiles=profile_table(model),
        item_curves=item_curves(
            model, of_items["items"], map(revised.item_of, revised.entry_sheet["item"])
        ),
        gaps=gaps,
        attribute_correlations=correlations,
        occasions=job.design.occasions,
        model_choice=choice,
        groups=replace(by_group, **on_occasions),
        growth=growth,
        left_out=left_out(model) | omitted,
        warnings=list(dict.fromkeys(job.origin.warnings)),
        record=record,
        item_texts={} if texts is None else {item: text for item, text in texts.items() if text},
        prerequisites=prerequisites_of(model.fitted_) if has_order else (),
        language=language,
        inputs=[*job.origin.paths, *paths],
        **of_items,
    )


def _check_design(job: Job, first: Job, second_rater: Table) -> pd.DataFrame:
    """A second rater is compared with the Q-matrix as it was `first` given, before any advice."""
    checks = first.cleaned.check_q_matrix(second_rater)
    if job is first:
        return checks
    on_raters = checks[checks["check"].str.startswith("rater")]
    return pd.concat([job.cleaned.check_q_matrix(), on_raters], ignore_index=True)
