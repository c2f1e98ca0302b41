"""`qml check`: what cleaning would do, and what is wrong with the Q-matrix."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from qml.cli import options


@options.shared
def run(
    responses: options.ResponsesFile,
    q_matrix: options.QMatrixFile,
    reading: options.Reading,
    screening: options.Screening,
    second_rater: options.SecondRater = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the cleaned data and findings here.")
    ] = None,
) -> None:
    """Check the responses and the Q-matrix before any fit."""
    from qml.analysis.folder import Folder
    from qml.analysis.record import make_record, settings_of
    from qml.cli.summary import print_log
    from qml.data.writing import use_utf8_output, write_table

    cleaned = reading.clean(responses, q_matrix, **screening.options())
    other = reading.q_matrix(second_rater, cleaned.cleaner.q_.items) if second_rater else None
    findings = cleaned.check_q_matrix(other)
    if out:
        tables = {
            "cleaned_responses.csv": cleaned.responses,
            "cleaned_q_matrix.csv": cleaned.q_matrix,
            "cleaning_log.csv": cleaned.log,
            "q_matrix_checks.csv": findings,
        }
        inputs = responses, q_matrix, second_rater, reading.key, screening.times
        writers = {name: partial(write_table, table) for name, table in tables.items()}
        Folder(out, tables, inputs).write(writers, make_record(settings_of(cleaned.cleaner)))

    use_utf8_output()
    n_items, n_attributes = cleaned.q_matrix.shape
    print(
        f"{len(cleaned.responses):,} persons ({cleaned.set_aside.sum():,} set aside from the fit), "
        f"{n_items:,} items kept, {n_attributes} attributes.\n\nCleaning"
    )
    if cleaned.log.empty:
        print(f"  {'ok':<9}  Nothing to clean.")
    print_log(cleaned.log)
    print("\nQ-matrix")
    for finding in findings.itertuples():
        print(f"  {finding.status:<9}  {finding.message} {finding.remedy}".rstrip())
