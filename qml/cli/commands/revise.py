"""`qml revise`: the revised Q-matrix, and the changes made."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qml.cli import options
from qml.cli.options import option
from qml.errors import InputError
from qml.files import check_outputs

if TYPE_CHECKING:
    from pandas import DataFrame, Series

    from qml.data.cleaning import Cleaned
    from qml.revision.reviser import QMatrixReviser

METHOD_HELP = (
    "forest, rf-p, rf-l, rf-r, gdi, gdi-predicted, gdi-iterated, wald-ic, wald-xpd, hull, "
    "hull-once, hull-mcfadden, mlr-b, or a file written by qml train."
)


@options.shared
def run(
    responses: options.ResponsesFile,
    q_matrix: options.QMatrixFile,
    reading: options.Reading,
    screening: options.Screening,
    method: Annotated[str, typer.Option(metavar="NAME", help=METHOD_HELP)] = "forest",
    out: Annotated[
        Path | None, option("FILE", "The revised Q-matrix; standard output by default.")
    ] = None,
    locked: options.Locked = None,
    write_review: Annotated[
        Path | None, option("FILE", "Write the review sheet, with all its evidence.")
    ] = None,
    probabilities: Annotated[
        Path | None, option("FILE", "Write each entry's chance of being 1.")
    ] = None,
    support: options.Support = False,
    jobs: options.Jobs = -1,
    seed: options.Seed = 0,
) -> None:
    """Revise a Q-matrix. The changes are listed on standard error."""
    from qml.data.reading import read_locked
    from qml.data.writing import check_table_path, print_table, write_table

    outputs = out, write_review, probabilities
    check_outputs(outputs, [responses, q_matrix, locked, method, reading.key, screening.times])
    for path in outputs:
        check_table_path(path)
    locks = read_locked(locked, encoding=reading.encoding) if locked else None
    cleaned = reading.clean(responses, q_matrix, **screening.options())

    from qml.analysis.decisions import review_form
    from qml.analysis.labels import labelled
    from qml.analysis.q_findings import signal_finding
    from qml.folder import OwnFiles
    from qml.revision.locks import align_locks
    from qml.revision.reviser import QMatrixReviser
    from qml.revision.signal import q_matrix_signal

    cleaned = labelled(cleaned)
    whole, (X, given) = cleaned.cleaner.q_, cleaned.in_fit()
    locks = whole.frame(align_locks(locks, whole)).reindex_like(cleaned.q_matrix)
    if cleaned.q_matrix.shape[1] > 1:
        _tell(str(signal_finding(q_matrix_signal(X, cleaned.q_matrix, random_state=seed))))
    _tell_cleaning(cleaned)
    reviser = QMatrixReviser(cleaned.q_matrix, method, locks, seed, jobs).fit(X, administered=given)
    if probabilities and reviser.probabilities_ is None:
        raise InputError(f"The method {method} gives no probabilities; only the forests do.")

    revised = _in_full(reviser.q_matrix_, whole.frame()).astype(int)
    if out:
        write_table(revised, out)
    else:
        print_table(revised)
    _tell_changes(reviser, revised.size)
    if probabilities:
        write_table(_in_full(reviser.probabilities_, whole.frame()), probabilities)
    if write_review:
        form, name = review_form(reviser.review(X), whole.frame(), None), write_review.name
        files = OwnFiles(write_review.parent, [name], editable=[name])
        files.write({name: partial(write_table, form)})
        _tell_comparison(reviser.compare(X, administered=given))
    if support:
        _tell_support(reviser.support(X))


def _in_full(part: "DataFrame", expert: "DataFrame") -> "DataFrame":
    """Items and attributes that cleaning set aside stay in the table, as the expert gave them."""
    return part.reindex_like(expert).fillna(expert)


def _tell(text: str) -> None:
    print(text, file=sys.stderr)


def _tell_cleaning(cleaned: "Cleaned") -> None:
    from qml.data.names import listing

    log = cleaned.log
    for row in log[log["subject"] != "person"].head(20).itertuples():
        _tell(f"Note: {f'{row.subject} {row.name!r}: ' if row.name else ''}{row.reason}")
    if len(left_out := cleaned.cleaner.q_.items[~cleaned.cleaner.kept_items_]):
        _tell(f"Items set aside, whose rows stay as they were: {listing(left_out)}.")
    if cleaned.set_aside.any():
        _tell(f"Persons set aside: {cleaned.set_aside.sum():,}.")
    if len(log):
        _tell("qml check shows the whole cleaning log.")


def _tell_changes(reviser: "QMatrixReviser", n_entries: int) -> None:
    _tell(f"{len(reviser.changes_):,} of {n_entries:,} entries changed.")
    _tell_entries(reviser.changes_)
    if len(reviser.doubtful_):
        _tell("\nDoubtful, but left alone:")
        _tell_entries(reviser.doubtful_)


def _tell_entries(sheet: "DataFrame") -> None:
    """One line for each piece of advice, so a swap takes one."""
    columns = ["advice", "probability", "verdict", "pvaf_before", "pvaf_after"]
    if len(lines := sheet[columns].drop_duplicates("advice").dropna(axis=1, how="all")):
        _tell(lines.to_string(index=False, float_format="{:.3f}".format))


def _tell_comparison(table: "DataFrame") -> None:
    _tell("")
    for name, decimals in (("aic", 1), ("bic", 1), ("srmsr", 3)):
        before, after = (f"{value:,.{decimals}f}" for value in table.loc[name])
        _tell(f"{name.upper()}: {before} under the expert's Q-matrix, {after} under the revised.")
    gain, moved = table.loc[["held_out_gain", "persons_diagnosed_differently"], "revised"]
    _tell(f"Gain in the log-likelihood of held-out persons: {gain:+,.1f}.")
    _tell(f"Persons diagnosed differently: {moved:,.0f}.")


def _tell_support(support: "Series") -> None:
    _tell(
        "\nOn tests simulated like this one, a right Q-matrix gets "
        f"{support['false_changes']:.1f} false changes."
    )
    if support["errors_planted"]:
        _tell(
            f"Of {support['errors_planted']:.1f} errors planted in this test's Q-matrix, "
            f"{support['share_of_errors_found']:.0%} are found, with "
            f"{support['false_changes_among_errors']:.1f} false changes. Entries right: "
            f"{support['qrr_before']:.1%} before, {support['qrr_after']:.1%} after."
        )
