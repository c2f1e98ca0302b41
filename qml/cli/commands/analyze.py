"""`qml analyze`: the whole job, from the files to the report."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qml.cli import options
from qml.cli.options import option
from qml.cli.typed import typed_command

if TYPE_CHECKING:
    from qml.analysis.result import Analysis
    from qml.analysis.tracking import PracticeAnalysis

_FOR_LOGS_TOO = (
    *("responses", "q_matrix", "out", "language", "seed", "jobs"),
    *("keep_q", "max_score", "mastery_level"),
)


@options.shared
def run(
    context: typer.Context,
    responses: options.ResponsesFile,
    q_matrix: options.QMatrixFile,
    revision: options.Revising,
    model: options.Model,
    reading: options.Reading,
    screening: options.Screening,
    weighting: options.Weighting,
    following: options.Following,
    out: options.ResultsFolder = Path("results"),
    keep_q: Annotated[
        bool, typer.Option("--keep-q", help="Propose changes, but diagnose under the expert's Q.")
    ] = False,
    review: Annotated[
        Path | None, option("FILE", "An edited review sheet: make only the changes it accepts.")
    ] = None,
    group: options.Group = None,
    cluster: options.Cluster = None,
    second_rater: options.SecondRater = None,
    resamples: Annotated[
        int, typer.Option(min=0, metavar="N", help="Bootstrap refits, to see if verdicts hold.")
    ] = 0,
    language: options.Language = "en",
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
) -> None:
    """Clean, revise the Q-matrix, fit, diagnose, and write a report."""
    import qml
    from qml.analysis.folder import FILES, Folder

    files = *model.files, *revision.files, review, second_rater, screening.times, weighting.persons
    inputs = reading.inputs(responses, q_matrix, *files)
    Folder(out, FILES, inputs.paths)  # refused now, not after the work
    design = weighting.keywords(groups=group, clusters=cluster, **following.keywords())
    chosen = model.keywords() | screening.keywords() | design
    for_tests = _for_tests(context, reading)
    analysis: Analysis | PracticeAnalysis
    if not following.occasion and (log := inputs.practice(q_matrix, for_tests, model.max_score)):
        from qml.analysis.tracking import analyze_practice

        level = options.given(mastery_level=chosen.get("mastery_level"))
        analysis = analyze_practice(**log, **level, language=language, n_jobs=jobs)
    else:
        keywords = inputs.read(q_matrix, **chosen)
        analysis = qml.analyze(
            **keywords,
            method=revision.method,
            locked=inputs.locks(revision.locked),
            encoder=revision.encoder,
            keep_q=keep_q,
            review=review,
            second_rater=inputs.q_matrix(second_rater),
            support=revision.support,
            n_resamples=resamples,
            language=language,
            random_state=seed,
            n_jobs=jobs,
        )

    from qml.report.terminal import print_analysis, print_where

    report = replace(analysis, command=typed_command(context, ("review", "keep_q"))).write(out)
    print_analysis(analysis, language)
    print_where(report, language)


def _for_tests(context: typer.Context, reading: options.Reading) -> list[str]:
    """The options that were given, and that the tracker of a practice log cannot honour."""
    known = {*vars(reading), *_FOR_LOGS_TOO}
    given = {name: value for name, value in context.params.items() if name not in known}
    return [
        parameter.opts[0]
        for parameter in context.command.params
        if given.get(str(parameter.name)) not in (None, (), [], "none", parameter.default)
    ]
