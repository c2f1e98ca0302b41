"""`qml impute`: fill the skipped answers that a random forest is sure of."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qml.cli import options
from qml.cli.options import option
from qml.errors import InputError
from qml.files import check_outputs, replacing

if TYPE_CHECKING:
    from pandas import DataFrame

    from qml.data.recorded import Recorded
    from qml.imputation.rfti import RFTIImputer

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@options.shared
def run(
    responses: options.ResponsesFile,
    q_matrix: options.QMatrixFile,
    reading: options.Reading,
    out: Annotated[
        Path | None, option("FILE", "The filled responses; standard output by default.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="Use this threshold and search no other; 0.5 is plain RFI.")
    ] = None,
    item_model: Annotated[
        str,
        typer.Option(
            "--model", "--item-model", metavar="NAME", help="The item model that judges thresholds."
        ),
    ] = "dina",
    fill_unseen: Annotated[
        bool, typer.Option("--fill-unseen", help="Also fill items not given or not reached.")
    ] = False,
    probabilities: Annotated[
        Path | None, option("FILE", "Each skip's chance of being right.")
    ] = None,
    search: Annotated[Path | None, option("FILE", "The RCI at each threshold, as a table.")] = None,
    plot: Annotated[
        Path | None, option("FILE", "The same as a .png, .svg or .pdf picture.")
    ] = None,
    save: Annotated[Path | None, option("FILE", "The fitted imputer, for qml.load.")] = None,
    jobs: options.Jobs = -1,
    seed: options.Seed = 0,
) -> None:
    """Fill skipped answers by random forest threshold imputation (RFTI)."""
    from qml.data.codes import Coding, Meaning
    from qml.data.log import Log
    from qml.data.q_matrix import validate_q_matrix
    from qml.data.recorded import score_recorded
    from qml.data.writing import check_table_path, print_table, write_table

    check_outputs([out, probabilities, search, plot, save], [responses, q_matrix, reading.key])
    for path in (out, probabilities, search):
        check_table_path(path)
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"A plot is written as {', '.join(_PLOT_SUFFIXES)}; received {plot}.")
    table, q = reading.recorded(responses, q_matrix)
    recorded = score_recorded(table, validate_q_matrix(q), Coding(**reading.codes(table)), 1, Log())
    if recorded.by_position:
        print(f"Warning: {recorded.by_position}", file=sys.stderr)

    import qml

    # The order of the columns may be that of the test, which shows what was not reached.
    order = recorded.responses.columns.argsort()
    X = recorded.label(recorded.responses.scores, recorded.q.items).iloc[:, order]
    unseen = recorded.declared(Meaning.NOT_ADMINISTERED, Meaning.NOT_REACHED)
    given = None if unseen is None else ~unseen[:, order]
    imputer = qml.RFTIImputer(
        recorded.q, threshold, item_model, fill_unseen=fill_unseen, n_jobs=jobs, random_state=seed
    )
    filled = imputer.fit_transform(X, administered=given)

    result = _in_place(recorded, filled, given)
    if out:
        write_table(result, out)
    else:
        print_table(result)
    if probabilities:
        write_table(imputer.predict_proba(X, administered=given).round(4), probabilities)
    if search:
        write_table(imputer.search_.to_frame().join(imputer.unfilled_), search)
    if plot:
        _write_plot(imputer, plot)
    if save:
        qml.save(imputer, save)
    gaps = filled.to_numpy()[X.isna().to_numpy()]
    print(
        f"Threshold {imputer.threshold_:g}. Of {len(gaps):,} gaps, {(gaps == 0).sum():,} were "
        f"filled with 0 and {(gaps == 1).sum():,} with 1; {(~(gaps >= 0)).sum():,} stay missing.",
        file=sys.stderr,
    )


def _in_place(recorded: "Recorded", filled: "DataFrame", given: Any) -> "DataFrame":
    """The input with its items scored and filled, and its other columns as they were.

    An item not given or not reached keeps its code, lest the next step take it for a skip.
    """
    table = recorded.table.copy()
    for place, column in enumerate(sorted(recorded.responses.columns)):
        scores = filled.iloc[:, place].astype("Int8").to_numpy(dtype=object, na_value=None)
        if given is not None:
            coded = ~given[:, place] & filled.iloc[:, place].isna().to_numpy()
            codes = table.iloc[:, column].convert_dtypes().to_numpy(dtype=object, na_value=None)
            scores[coded] = codes[coded]
        table.isetitem(column, scores)
    return table


def _write_plot(imputer: "RFTIImputer", path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    imputer.plot_search(figure.subplots())
    with replacing(path) as draft:
        figure.savefig(draft, dpi=150)
