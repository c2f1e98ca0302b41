"""What the answers say about the Q-matrix, in plain sentences."""

from collections.abc import Iterator

import pandas as pd

from qml.report.results import Results
from qml.report.sentences import Finding, counted, names
from qml.revision.permutation import SIGNAL_LEVEL


def signal_findings(signal: pd.DataFrame) -> list[Finding]:
    """From `q_matrix_signal`. With one attribute there is nothing to shuffle, and no finding."""
    if len(signal) <= 2:
        return []
    (effect, p_value), attributes = signal.iloc[0], signal["p_value"].iloc[1:]
    figures = f"(effect {effect:.2f}, p = {p_value:.3f})"
    if p_value > SIGNAL_LEVEL:
        detail = (
            f"They match it no better than one with its rows shuffled {figures}. Either it is far "
            "off, or these answers cannot judge it."
        )
        return [Finding("warning", "q-matrix", "The answers do not follow this Q-matrix.", detail)]
    detail = f"They match it better than one with its rows shuffled {figures}."
    if len(unseen := attributes.index[attributes > SIGNAL_LEVEL]):
        detail += f" They show no clear trace of {names(unseen)}."
    level = "note" if len(unseen) else "good"
    return [Finding(level, "q-matrix", "The answers follow this Q-matrix.", detail)]


def revision_findings(results: Results) -> Iterator[Finding]:
    """What was changed or proposed, and what that does to the fit."""
    revised, settings = results.revised, results.record["settings"]
    sheet, size = revised.review_sheet, revised.q_matrix.size
    made, proposed = sheet[sheet["accept"] == "yes"], sheet[sheet["status"] == "proposed"]
    level, details = "note", [_advice(made)] if len(made) else []
    if settings["reviewed"]:
        headline = f"Your review changes {len(made):,} of the Q-matrix's {size:,} entries."
        details.append(f"qml proposed {counted(len(proposed), 'change')}.")
    elif settings["method"] is None:
        headline = "The Q-matrix was used as given, with no revision."
        if revised.signal.empty:
            details.append("Revision needs one row for each item, and scores of 0 and 1.")
    elif len(revised.q_matrix.columns) == 1:
        headline = "With one attribute, there is nothing to revise."
    elif len(made):
        headline = f"The answers contradict {len(made):,} of the Q-matrix's {size:,} entries."
        used = "the expert's Q-matrix, as asked" if settings["keep_q"] else "these changes"
        details.append(f"The diagnosis uses {used}.")
    elif len(proposed):
        level, headline = "warning", "The expert's Q-matrix was kept: the revision predicts worse."
        loss = -revised.comparison.loc["held_out_gain", "revised"]
        details.append(
            f"The proposed changes lower the log-likelihood of held-out persons by {loss:,.1f}. "
            f"The fault may lie in the list of attributes. Proposed: {_advice(proposed)}"
        )
    elif revised.signal["p_value"].iloc[0] > SIGNAL_LEVEL:
        headline = "No change is proposed, which does not show that the Q-matrix is right."
    else:
        level, headline = "good", "The answers give no clear reason to change the Q-matrix."
    details += _left_open(sheet[sheet["accept"] == "no"])
    yield Finding(level, "q-matrix", headline, " ".join(details))
    if len(made):
        yield _effect_of_changes(revised.comparison)


def _advice(rows: pd.DataFrame) -> str:
    return f"{names(rows['advice'].unique(), separator='; ')}."


def _left_open(rows: pd.DataFrame) -> Iterator[str]:
    for status, words in (("doubtful", "doubtful"), ("fits better", "fitting better otherwise")):
        if len(advice := rows["advice"][rows["status"] == status].unique()):
            yield f"The review sheet lists {len(advice):,} as {words}, first whether {advice[0]}."


def _effect_of_changes(comparison: pd.DataFrame) -> Finding:
    before, after = comparison.loc["bic"]
    gain, moved = comparison.loc[["held_out_gain", "persons_diagnosed_differently"], "revised"]
    detail = (
        f"BIC goes from {before:,.0f} to {after:,.0f} (lower is better), and the log-likelihood of "
        f"held-out persons by {gain:+,.1f}. The changes alter the diagnosis of "
        f"{counted(moved, 'person')} ({moved / comparison.loc['n_persons', 'revised']:.0%})."
    )
    if after < before:
        return Finding("good", "fit", "The revised Q-matrix fits better.", detail)
    detail += " Accept only the changes that make sense for the item."
    return Finding("warning", "fit", "By BIC, the revised Q-matrix fits no better.", detail)
