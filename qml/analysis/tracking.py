"""The analysis of a practice log, and the diagnosis of the next log with its tracker."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from qml.analysis.practice import Practice, find_practice, first_attempts
from qml.analysis.record import Origin, announce, make_record, noting_warnings
from qml.analysis.result import Presented
from qml.data.codes import CODE_OPTIONS, Coding, several
from qml.data.names import listing
from qml.errors import DataWarning, InputError
from qml.io.logged_answers import LoggedAnswers
from qml.parallel import thread_limit
from qml.report.results import PracticeResults
from qml.tracking.curves import learning_curves
from qml.tracking.log import find_columns
from qml.tracking.records import Records
from qml.tracking.tables import attribute_table, item_table, person_table, practised_table
from qml.tracking.tags import Tags, is_pairs
from qml.tracking.tracing import Tracing
from qml.tracking.tracker import MasteryTracker

_CODES = (*CODE_OPTIONS, "key", "recode")
_SETTINGS = "mastery_level", "language", "n_jobs", "origin"
_MOST_WIDE_CELLS = 1_000_000  # persons × attributes; a cell takes eight columns of the table


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PracticeAnalysis(Presented, PracticeResults):
    """What `analyze` found in a practice log. It is read and written as an `Analysis` is.

    Attributes
    ----------
    model : MasteryTracker
        Without the persons' IDs and states.
    mastery : DataFrame
        A row for each person, as of their last answer. Past a million persons × attributes, it has
        a row for each person and each attribute that they have practised.
    listed : DataFrame
        A row for each of the persons whom the report lists.
    attributes, items, learning_curves, cleaning_log : DataFrame
    """

    listed: pd.DataFrame

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that `write` writes, by name."""
        names = "mastery", "attributes", "items", "learning_curves", "cleaning_log"
        return {name: getattr(self, name) for name in names}

    @property
    def shown(self) -> PracticeResults:
        return replace(self, mastery=self.listed)


def analyze_practice(
    practice: Practice,
    *,
    codes: dict[str, Any],
    mastery_level: Any = "auto",
    language: str = "en",
    n_jobs: int | None = -1,
    origin: Origin | None = None,
) -> PracticeAnalysis:
    """Fit a tracker, and describe each person as of their last answer."""
    origin, tags, lines = origin or Origin(), practice.tags, practice.lines
    scores = practice.max_scores
    max_score = float(scores[0]) if (scores == scores[0]).all() else scores
    model = MasteryTracker(tags, mastery_level, max_score)
    announce("Following the answers")
    with noting_warnings(origin.warnings), thread_limit(n_jobs):
        tracing = model.fit(lines).tracing_
    model.q, model.codes_ = tags.pairs(), codes
    records, predicted = tracing.follow(lines, Records())
    gains, shows_learning = practice.learning
    about = practice.person_columns
    listed = mastery = _mastery_table(tracing, records, about)
    if isinstance(mastery.index, pd.MultiIndex):
        first = lines.take(lines.persons < (n_listed := _MOST_WIDE_CELLS // len(tags.attributes)))
        first = replace(first, names=lines.names[:n_listed])
        listed = person_table(tracing, tracing.follow(first, Records())[0])
    settings = {"model": type(model).__name__, "uses_time": model.uses_time_, **codes}
    settings |= {"mastery_level": mastery_level, "max_score": max_score}
    # The record is passed around with the results, so it says only whether there was a key.
    settings["key"] = codes.get("key") is not None
    return PracticeAnalysis(
        model=model.drop_persons(),
        mastery=mastery,
        listed=listed,
        n_persons=len(records.names),
        person_columns=about[: len(listed)],
        attributes=attribute_table(tracing, records).join(gains),
        items=item_table(tracing, lines, predicted),
        learning_curves=learning_curves(lines, tags, predicted),
        shows_learning=shows_learning,
        cleaning_log=practice.log.after(origin.log.frame()),
        order=lines.time_column,
        warnings=list(dict.fromkeys(origin.warnings)),
        record=origin.record | make_record(settings, 0),
        language=language,
        inputs=origin.paths,
    )


def analyze_table(
    table: pd.DataFrame, q: Any, for_tests: dict[str, Any], options: dict[str, Any]
) -> PracticeAnalysis | None:
    """For `qml.analyze`; None unless the table is a log to track.

    `for_tests` are the arguments that only a test takes, each true if it was given.
    """
    if (headings := find_columns(table)) is None:
        return None
    codes = {name: options[name] for name in _CODES if name in options}
    answers = LoggedAnswers(table, headings).decoded(Coding(**codes))
    if (practice := find_practice(answers, q, options.get("max_score"))) is None:
        return None
    settings = {name: options[name] for name in _SETTINGS if name in options}
    others = options.keys() - {*codes, *settings, "max_score"}
    if given := [*filter(for_tests.get, for_tests), *(n for n in others if options[n] is not None)]:
        raise InputError(
            f"A practice log is followed by qml.MasteryTracker, which takes no {listing(given)}. "
            "To analyse it as a test, pass qml.read_responses(path, attempt='first')."
        )
    return analyze_practice(practice, codes=codes, **settings)


def as_test(table: Any, q: Any, options: dict[str, Any]) -> tuple[Any, Any]:
    """A log that is not tracked, as each person's first attempts; and its Q-matrix as a table."""
    headings = find_columns(table)
    if headings is None or table[headings[0]].is_unique or options["occasions"] is not None:
        return table, q
    coding = Coding(**{name: options[name] for name in _CODES if name in options})
    message = "No learning was found in this log, so it is analysed as a test, from first attempts."
    warnings.warn(message, DataWarning, stacklevel=3)
    if isinstance(q, Mapping | pd.Series) or is_pairs(q):
        q = Tags.read(q, drop_untagged=True).frame()
    return first_attempts(LoggedAnswers(table, headings), coding), q


def with_own_codes(model: MasteryTracker, codes: dict[str, Any]) -> dict[str, Any]:
    """Those of the tracker's analysis and these. Another key or recoding replaces its own."""
    joined = dict(model.codes_)
    for name, given in codes.items():
        if name in CODE_OPTIONS:
            joined[name] = [*several(joined.get(name)), *several(given)]
        elif given is not None:
            joined[name] = given
    return joined


def diagnose_practice(
    model: MasteryTracker, answers: LoggedAnswers | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table of mastery for another log, and the cleaning log."""
    if answers is None:
        raise InputError(
            "This model is a tracker, so it needs a log with a line for each answer, all of which "
            "count. For a model that takes one attempt, run qml analyze with --attempt first."
        )
    tracing = model.tracing_
    practice = Practice.read(answers, tracing.tags, tracing.max_scores)
    records, _ = tracing.follow(tracing.read(practice.lines), Records())
    return _mastery_table(tracing, records, practice.person_columns), practice.log.frame()


def diagnose_table(model: MasteryTracker, table: Any, codes: dict[str, Any]) -> pd.DataFrame:
    """For `qml.diagnose`. What was left out is warned of."""
    headings, coding = find_columns(table), Coding(**with_own_codes(model, codes))
    answers = LoggedAnswers(table, headings).decoded(coding) if headings else None
    mastery, log = diagnose_practice(model, answers)
    for reason in log["reason"]:
        warnings.warn(f"Left out: {reason}", DataWarning, stacklevel=3)
    return mastery


def warn_of_learning(cause: str) -> None:
    """For a log that shows learning, but that `cause` keeps from the tracker."""
    message = (
        f"Answers improve with practice in this log, but {cause} takes one answer to each item, as "
        "if nobody learned. So the verdicts understate what persons know now."
    )
    warnings.warn(message, DataWarning, stacklevel=2)


def _mastery_table(tracing: Tracing, records: Records, about: pd.DataFrame) -> pd.DataFrame:
    if len(records.names) * len(tracing.cuts) <= _MOST_WIDE_CELLS:
        return pd.concat([person_table(tracing, records), about], axis=1)
    table = practised_table(tracing, records)
    return table.assign(**about.iloc[table.index.codes[0]].set_axis(table.index))
