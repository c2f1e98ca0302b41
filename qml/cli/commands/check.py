"""`qml check`: what cleaning would do, and what is wrong with the Q-matrix."""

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
    following: options.Following,
    second_rater: options.SecondRater = None,
    max_score: options.MaxScore = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the cleaned data and findings here.")
    ] = None,
) -> None:
    """Check the responses and the Q-matrix before any fit."""
    from qml.analysis.folder import Folder

    inputs = reading.inputs(responses, q_matrix, second_rater, screening.times)
    settings = screening.keywords() | following.keywords() | options.given(max_score=max_score)
    keywords = inputs.read(q_matrix, **settings)

    from qml.analysis.pipeline import Job
    from qml.report.terminal import print_check

    job = Job(**keywords)
    findings = job.cleaned.check_q_matrix(inputs.q_matrix(second_rater))
    if out:
        tables = {
            "cleaned_responses": job.cleaned.responses,
            "cleaned_q_matrix": job.cleaned.q_matrix,
            "cleaning_log": job.cleaned.log,
            "q_matrix_checks": findings,
        }
        folder = Folder(out, [f"{name}.csv" for name in tables], inputs.paths)
        folder.write_results(tables, job.record())
    occasions = job.design.occasions
    print_check(job.cleaned, findings, 1 if occasions is None else len(occasions.categories))
