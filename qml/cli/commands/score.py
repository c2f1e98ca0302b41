"""`qml score`: diagnose new persons with a saved model."""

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
    occasion: Annotated[
        str | None, option("COLUMN", "With growth.skops: each row's occasion, or 'headings'.")
    ] = None,
) -> None:
    """Diagnose new persons, with the model's own codes, key and cleaning and no refit."""
    import qml
    from qml.analysis.files import put_table
    from qml.analysis.scoring import Scorer
    from qml.report.terminal import tell, tell_log

    inputs = reading.inputs(responses, model, times)
    inputs.check_outputs([out])
    if isinstance(saved := qml.load(model), qml.MasteryTracker):
        mastery, log = inputs.follow(saved)
        put_table(mastery, out)
        tell("This model follows learning, so each verdict is as of the person's last answer.")
        tell_log(log)
        return
    scorer = Scorer(saved)
    inputs.warn_of_learning(scorer.cleaner)
    cleaned = inputs.replay(scorer.cleaner, times, occasion)
    put_table(scorer.diagnose(cleaned), out)
    if hasattr(scorer.model, "diagnosis_reason_"):  # a model that can diagnose in two ways
        tell(scorer.model.diagnosis_reason_)
    tell_log(cleaned.log)
