"""`qml score`: diagnose new persons with a saved model."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from qml.cli import options
from qml.cli.options import option


@options.shared
def run(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL", help="The model.skops of qml analyze or qml fit.")
    ],
    responses: options.ResponsesFile,
    reading: options.Reading,
    out: Annotated[Path | None, option("FILE", "CSV or xlsx; by default, standard output.")] = None,
    times: options.Times = None,
) -> None:
    """Diagnose new persons, with the model's own codes, key and cleaning and no refit."""
    import qml
    from qml.analysis.scoring import Scorer
    from qml.cli.summary import print_log
    from qml.data.writing import check_table_path, print_table
    from qml.files import refuse_overwriting

    check_table_path(out)
    refuse_overwriting(out, model, responses, reading.key, times)
    saved = qml.load(model)
    X = reading.recorded_responses(responses, Scorer(saved, **reading.codes()).cleaner.coding())
    scorer = Scorer(saved, **reading.codes(X))
    cleaned = scorer.cleaner.clean(X, times=qml.read_responses(times) if times else None)
    mastery = scorer.diagnose(cleaned)
    if out:
        qml.write_table(mastery, out)
    else:
        print_table(mastery)
    # Nothing is fitted here, so a person whom cleaning doubts is only warned of.
    log = cleaned.log
    doubted = (log["subject"] == "person") & (log["action"] == "set aside")
    log.loc[doubted, ["action", "remedy"]] = "warning", ""
    print_log(log, sys.stderr)
