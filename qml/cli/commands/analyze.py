"""`qml analyze`: the whole job, from the files to the report."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from qml.cli import options
from qml.cli.options import option


@dataclass(frozen=True)
class Model:
    """Options that go to `qml.GDINA`. None leaves it its default."""

    item_model: Annotated[
        str | None,
        option(
            "NAME",
            "gdina (default), dina, dino, acdm, llm, rrum or auto.",
            "--model",
            "--item-model",
        ),
    ] = None
    structure: Annotated[
        str | None, option("NAME", "saturated, independent or higher_order; chosen by size.")
    ] = None
    monotone: options.Monotone = None
    gaps: options.Gaps = None
    max_iter: options.MaxIter = None

    def keywords(self) -> dict[str, object]:
        chosen = {name: value for name, value in vars(self).items() if value is not None}
        return {name.replace("gaps", "missing"): value for name, value in chosen.items()}


@options.shared
def run(
    responses: options.ResponsesFile,
    q_matrix: options.QMatrixFile,
    model: Model,
    reading: options.Reading,
    screening: options.Screening,
    out: options.ResultsFolder = Path("results"),
    method: Annotated[
        str, typer.Option(metavar="NAME", help="A method of qml revise, or none for no revision.")
    ] = "forest",
    locked: options.Locked = None,
    keep_q: Annotated[
        bool, typer.Option("--keep-q", help="Propose changes, but diagnose under the expert's Q.")
    ] = False,
    review: Annotated[
        Path | None, option("FILE", "An edited review sheet: make only the changes it accepts.")
    ] = None,
    second_rater: options.SecondRater = None,
    support: options.Support = False,
    resamples: Annotated[
        int, typer.Option(min=0, metavar="N", help="Bootstrap refits, to see if verdicts hold.")
    ] = 0,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
) -> None:
    """Clean, revise the Q-matrix, fit, diagnose, and write a report."""
    import qml
    from qml.analysis.folder import FILES, Folder
    from qml.analysis.record import noting_warnings
    from qml.cli.summary import print_findings

    files = responses, q_matrix, locked, review, second_rater, reading.key, screening.times
    inputs = [path for path in files if path]
    Folder(out, FILES, inputs)  # refused now, not after the work
    with noting_warnings() as notes:
        X, q = reading.recorded(responses, q_matrix)
        keywords = {
            "locked": qml.read_locked(locked, encoding=reading.encoding) if locked else None,
            "second_rater": reading.q_matrix(second_rater, q.index) if second_rater else None,
            **reading.codes(X),
            **screening.options(),
        }
    analysis = qml.analyze(
        X,
        q,
        method=None if method.lower() == "none" else method,
        keep_q=keep_q,
        review=review,
        support=support,
        n_resamples=resamples,
        random_state=seed,
        n_jobs=jobs,
        **keywords,
        **model.keywords(),
    )
    read = {"inputs": [path.name for path in inputs], "layout": reading.layout()}
    analysis = replace(
        analysis, inputs=inputs, warnings=notes + analysis.warnings, record=read | analysis.record
    )
    report = analysis.write(out)
    print_findings(analysis)
    print(f"\nOpen {report}. The tables and the model are beside it.")
