"""`qml discover`: the number of attributes and a Q-matrix, from the answers alone."""

from pathlib import Path
from typing import Annotated

from qml.cli import options
from qml.cli.options import option
from qml.errors import InputError


@options.shared
def run(
    responses: options.ResponsesFile,
    reading: options.Reading,
    screening: options.Screening,
    weight: Annotated[str | None, option("COLUMN", "Sampling weights, on any scale.")] = None,
    count: Annotated[str | None, option("COLUMN", "How many persons each row stands for.")] = None,
    max_score: Annotated[
        float | None, option("N", "For partial credit: the highest score.")
    ] = None,
    attributes: Annotated[
        str, option("N", "How many to find; auto by default.", "--attributes", "--n-attributes")
    ] = "auto",
    max_attributes: Annotated[int, option("N", "The most that auto tries; 10 by default.")] = 10,
    known: Annotated[Path | None, option("FILE", "A Q-matrix of some items, to be kept.")] = None,
    leave_out: Annotated[
        list[str] | None, option("HEADING", "A column that is no item; repeatable.")
    ] = None,
    out: Annotated[Path | None, option("FILE", "The Q-matrix; standard output by default.")] = None,
    probabilities: Annotated[
        Path | None, option("FILE", "Write each entry's probability of being 1.")
    ] = None,
    evidence: Annotated[Path | None, option("FILE", "Write the fit of each number tried.")] = None,
    save: Annotated[Path | None, option("FILE", "The fitted estimator, for qml.load.")] = None,
    seed: options.Seed = 0,
) -> None:
    """Find a Q-matrix where there is none, or the rows that it lacks."""
    if attributes != "auto" and not attributes.isdecimal():
        raise InputError(f"--attributes must be a whole number or auto; got {attributes!r}.")
    given = options.Weighting(weight, count).keywords() | options.given(max_score=max_score)
    inputs = reading.inputs(responses, known, screening.times)
    inputs.check_outputs([out, probabilities, evidence], save)

    from qml.analysis import discovering
    from qml.report import terminal

    cleaned = discovering.clean_untagged(inputs, leave_out or [], **given, **screening.keywords())
    terminal.tell(*terminal.cleaning_notes(cleaned))
    found = discovering.discover(
        cleaned,
        inputs.q_matrix(known),
        n_attributes=attributes if attributes == "auto" else int(attributes),
        max_attributes=max_attributes,
        random_state=seed,
    )
    discovering.write_discovery(found, out, probabilities, evidence, save)
    terminal.tell(*discovering.describe(found))
