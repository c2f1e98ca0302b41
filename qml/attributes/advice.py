"""`qml.check_attributes`: advice on the list of attributes, in the user's names and in words."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Floats, Integers, Table
from qml.attributes.evidence import Classes
from qml.attributes.inquiry import Advice, Inquiry
from qml.attributes.sampling import as_right_or_wrong, check_length, draw_sample
from qml.attributes.screening import likely_classes
from qml.data.limits import check_limit
from qml.data.names import listing, name_key, name_keys, shown
from qml.diagnostics.dimensions import ATTRIBUTES, dimensionality
from qml.errors import InputError
from qml.models.posterior import Posterior, as_fitted
from qml.parallel import one_blas_thread, working
from qml.profiles import MAX_PROFILE_ATTRIBUTES, all_profiles, profile_index
from qml.revision.prepared import PreparedTest

COLUMNS = (
    *("suggestion", "attribute", "other", "items", "kind", "correlation"),
    *("held_out_gain", "standard_error", "reason"),
)

_FEWEST_PERSONS = 30
# A test gives so many answers in all, as long as each item keeps a number between the other two.
_ENOUGH_ANSWERS, _FEWEST_AN_ITEM, _MOST_AN_ITEM = 90_000, 500, 3000
_MOST_CLASSES, _SIMULATED_PERSONS = 256, 10_000
_RELATED = 0.25  # a mean correlation with the other attributes
_LONGEST_TESTLET = 5  # if its items are not side by side
_KINDS = {
    "skill": "They are spread over the test, so it is probably a skill.",
    "testlet": "They stand together, and it is unrelated to the attributes, so it is probably a "
    "shared passage or figure, and no skill to report.",
    "cannot tell": "The answers cannot tell a skill from a shared passage or format: read them.",
}


def check_attributes(
    model: Any, X: Table, sample_weight: Any = None, *, random_state: Any = 0
) -> pd.DataFrame:
    """Should two attributes be merged, one be added, or one be a prerequisite of another?

    No advice means that the answers show no such fault, which a small sample seldom can. At most
    one attribute is added at a time, so check again after `apply_advice`.

    Parameters
    ----------
    model : GDINA, PartialMastery or NIDA
        Fitted. Its item models and structure do not bear on the advice, but prerequisites do.
    X : DataFrame or array of shape (n_persons, n_items)
        With the columns in the order of the test, by which a testlet is recognised. At most 500
        items. A large sample is cut down to about 90,000 answers. An item with partial credit is
        split where it divides the persons most evenly.
    sample_weight : array of shape (n_persons,), optional
        By default those of the fit, if X is its sample.
    random_state : int or None

    Returns
    -------
    DataFrame
        A row for each ``suggestion``: "merge" ``attribute`` and ``other``; "add" ``attribute`` for
        the tuple of ``items``, whose ``kind`` is "skill", "testlet" or "cannot tell"; or
        "prerequisite", where ``attribute`` comes before ``other``. ``correlation`` is the pair's,
        or the new attribute's mean with the others. ``held_out_gain`` is in log-likelihood, with
        its ``standard_error``; a simpler model need only lose nothing. ``reason`` says it in words.
        ``attrs["continuous"]`` is true if skills in degrees fit as well as all-or-nothing
        attributes. The evidence then comes from those, and no prerequisite is advised.

    See Also
    --------
    apply_advice, attribute_correlations

    Examples
    --------
    >>> test = qml.simulate(n_attributes=3, n_items=18, identities=2, quality="high")
    >>> q = test.q_matrix.assign(B=test.q_matrix["A3"] * ([0, 1] * 9))
    >>> q["A3"] -= q["B"]
    >>> advice = qml.check_attributes(qml.GDINA(q).fit(test.responses), test.responses)
    >>> advice[["suggestion", "attribute", "other"]].to_numpy().tolist()
    [['merge', 'A3', 'B']]
    """
    fitted = as_fitted(model)
    check_limit(len(fitted.q.attributes), MAX_PROFILE_ATTRIBUTES, "attributes in check_attributes")
    check_length(len(fitted.q.items), "check_attributes")
    if len(getattr(fitted, "strategies", ())):
        raise InputError("check_attributes needs one Q-matrix, not a mixture of strategies.")
    data = fitted.as_in_fit(fitted.match(X, sample_weight), groups=False)
    test = PreparedTest(as_right_or_wrong(data), fitted.q, random_state=random_state)
    if len(test.task.scores) < _FEWEST_PERSONS:
        return _table([], False)
    generator = np.random.default_rng(test.task.seed)
    profiles, shares = _likely_profiles(fitted)
    profiles = profiles[:, test.attributes]
    order = np.lexsort(profiles.T)
    # Halfway to equal shares, so that a poor fit's empty profiles get another hearing.
    classes = Classes(test.task.q, profiles[order], (shares[order] + 1 / len(order)) / 2)
    with one_blas_thread(), working("Checking the attributes"):
        most = np.clip(_ENOUGH_ANSWERS // len(test.items), _FEWEST_AN_ITEM, _MOST_AN_ITEM)
        sample = draw_sample(test.task.scores, int(most), generator)
        inquiry = Inquiry(sample, classes, generator)
        findings, continuous = inquiry.findings(), inquiry.is_continuous
    # To merge the only two attributes is to say that one ability serves.
    is_all_one = len(test.attributes) == 2 and any(each.suggestion == "merge" for each in findings)
    if is_all_one and dimensionality(data, fitted.q).attrs["verdict"] == ATTRIBUTES:
        findings = [each for each in findings if each.suggestion != "merge"]
    return _table([_row(each, test, continuous) for each in _without_implied(findings)], continuous)


def _likely_profiles(fitted: Posterior) -> tuple[Integers, Floats]:
    """The profiles that the rival models may have, and their shares to set out from."""
    if fitted.lists_profiles:
        listed = fitted.over_profiles("profiles")
        profiles, shares = listed.profiles, listed.proportions
    else:
        profiles = all_profiles(len(fitted.q.attributes))
        drawn = fitted.population(_SIMULATED_PERSONS, np.random.default_rng(0)).mastered
        shares = np.bincount(profile_index(drawn), minlength=len(profiles)) / len(drawn)
    kept, shares = likely_classes(profiles, shares, _MOST_CLASSES)
    return profiles[kept], shares


def _table(rows: list[tuple[Any, ...]], continuous: bool) -> pd.DataFrame:
    rows.sort(key=lambda row: ("merge", "add", "prerequisite").index(row[0]))
    table = pd.DataFrame(rows, columns=list(COLUMNS), dtype=object)
    table = table.astype(dict.fromkeys(["correlation", "held_out_gain", "standard_error"], float))
    table.attrs["continuous"] = continuous
    return table


def _without_implied(findings: list[Advice]) -> Iterator[Advice]:
    """A before C goes without saying if A is before B, and B before C."""
    pairs = {each.attributes for each in findings if each.suggestion == "prerequisite"}
    implied = {(a, d) for (a, b), (c, d) in product(pairs, repeat=2) if b == c}
    return (each for each in findings if each.attributes not in pairs & implied)


def _row(finding: Advice, test: PreparedTest, continuous: bool) -> tuple[Any, ...]:
    indices, evidence = test.attributes[list(finding.attributes)], finding[3:]
    if finding.items is None:
        is_merge = finding.suggestion == "merge"
        first, second = test.q.attributes[np.sort(indices) if is_merge else indices]
        reason = f"Next to nobody has {shown(second)} without {shown(first)}"
        if is_merge:
            reason = f"{shown(first)} and {shown(second)} behave as one attribute"
        reason += ", and a model that says so predicts new persons' answers as well."
        return finding.suggestion, first, second, (), None, *evidence, reason
    chosen = np.sort(test.items[finding.items])
    kind = _kind(np.argsort(np.argsort(test.data.columns))[chosen], finding.correlation, continuous)
    taken, stem = name_keys(test.q.attributes), "Testlet" if kind == "testlet" else "New"
    name = next(f"{stem}{n}" for n in range(1, 99) if name_key(f"{stem}{n}") not in taken)
    items = test.q.items[chosen]
    reason = f"Items {listing(items, 12)} share something that no attribute covers. {_KINDS[kind]}"
    return "add", name, None, tuple(items), kind, *evidence, reason


def _kind(positions: Integers, correlation: float, continuous: bool) -> str:
    """Items on one passage stand side by side, and luck with it is no part of ability."""
    if np.ptp(positions) < 1.25 * len(positions):
        return "cannot tell" if correlation > _RELATED else "testlet"
    # A trait that comes in degrees and goes with no skill may be a format, or a style of answering.
    is_mastered = not continuous and len(positions) > _LONGEST_TESTLET
    return "skill" if correlation > _RELATED or is_mastered else "cannot tell"
