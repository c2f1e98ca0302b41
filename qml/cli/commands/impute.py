"""`qml impute`: fill the skips that a random forest is sure of, or draw every gap from a model."""

from pathlib import Path
from typing import Annotated

import typer

from qml.cli import options
from qml.cli.options import option
from qml.errors import InputError

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@options.shared
def run(
    responses: options.ResponsesFile,
    reading: options.Reading,
    screening: options.Screening,
    q_matrix: Annotated[
        Path | None, typer.Argument(metavar="[Q]", help="The Q-matrix; not needed with --imputer.")
    ] = None,
    out: Annotated[
        Path | None, option("FILE", "The filled responses; standard output by default.")
    ] = None,
    draws: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Multiple imputation: N completed copies, stacked."),
    ] = None,
    max_score: options.MaxScore = None,
    threshold: Annotated[
        float | None, typer.Option(help="Use this threshold and search no other; 0.5 is plain RFI.")
    ] = None,
    item_model: Annotated[
        str | None,
        option(
            "NAME",
            "Judges thresholds (dina), or gives the draws (best).",
            "--model",
            "--item-model",
        ),
    ] = None,
    fill_unseen: Annotated[
        bool | None, typer.Option("--fill-unseen", help="Also fill items not given or not reached.")
    ] = None,
    probabilities: Annotated[
        Path | None, option("FILE", "Each skip's probability of being right.")
    ] = None,
    search: Annotated[Path | None, option("FILE", "The RCI at each threshold, as a table.")] = None,
    plot: Annotated[
        Path | None, option("FILE", "The same as a .png, .svg or .pdf picture.")
    ] = None,
    save: Annotated[Path | None, option("FILE", "The fitted imputer, for --imputer.")] = None,
    saved: Annotated[
        Path | None, option("FILE", "Apply this imputer, with its codes and cleaning.", "--imputer")
    ] = None,
    jobs: options.Jobs = -1,
    seed: options.Seed = 0,
) -> None:
    """Fill skipped answers by random forest threshold imputation (RFTI), or by draws."""
    inputs = reading.inputs(responses, q_matrix, saved, screening.times)
    inputs.check_outputs([out, probabilities, search], plot, save)
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"A plot is written as {', '.join(_PLOT_SUFFIXES)}; received {plot}.")
    settings = options.given(threshold=threshold, item_model=item_model, fill_unseen=fill_unseen)

    from qml.analysis.files import put_table
    from qml.analysis.imputing import (
        completed_tables,
        fit_imputer,
        in_place,
        load_imputer,
        refusing_scores,
        write_imputer,
    )
    from qml.analysis.pipeline import Job
    from qml.report import terminal

    if draws:
        if not q_matrix or any([threshold, fill_unseen, probabilities, search, plot, save, saved]):
            raise InputError("--draws needs the Q-matrix, and takes no option of the forests.")
        chosen = options.given(max_score=max_score) | screening.keywords()
        job = Job(**inputs.read(q_matrix, **chosen), model=item_model or "best", random_state=seed)
        put_table(completed_tables(job, draws), out)
        terminal.tell(*terminal.cleaning_notes(job.cleaned))
        return
    if max_score:
        raise InputError("The forests fill only answers scored 0 or 1. Add --draws N.")
    if saved:
        if fixed := [*settings, *screening.keywords().keys() - {"times"}]:
            raise InputError(f"A saved imputer keeps its own {', '.join(fixed)}; leave that out.")
        imputer, cleaner = load_imputer(saved)
        with refusing_scores():
            cleaned = inputs.replay(cleaner, screening.times)
    elif q_matrix:
        with refusing_scores():
            cleaned = Job(**inputs.read(q_matrix, **screening.keywords())).cleaned
        imputer = fit_imputer(cleaned, n_jobs=jobs, random_state=seed, **settings)
    else:
        raise InputError("Give the Q-matrix, or a saved imputer with --imputer FILE.")
    filled = imputer.impute(cleaned.data)
    put_table(in_place(cleaned, filled), out)
    if probabilities:
        put_table(imputer.predict_proba(cleaned.data).round(4), probabilities)
    write_imputer(imputer, search, plot, save)
    terminal.tell(*terminal.cleaning_notes(cleaned))
    terminal.tell_filled(imputer.threshold_, filled.scores[~cleaned.data.observed])
