"""`qml fit`: fit one model to a Q-matrix as it stands, and diagnose each person."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from qml.cli import options
from qml.cli.options import option


@dataclass(frozen=True)
class Settings:
    """Options that go to the estimator under their own names. None leaves it its default."""

    structure: Annotated[
        str | None,
        option("NAME", "saturated, independent, higher_order[_1pl|_rasch] or uniform."),
    ] = None
    monotone: options.Monotone = None
    prior: Annotated[
        tuple[float, float] | None, option("A B", "Beta prior on guesses and slips, such as 2 2.")
    ] = None
    gaps: options.Gaps = None
    form: Annotated[str | None, option("NAME", "polytomous: sequential or cumulative.")] = None
    max_score: Annotated[int | None, option("N", "polytomous: the highest valid score.")] = None
    method: Annotated[str | None, option("NAME", "nida, mix-dina: em or mcmc.")] = None
    n_chains: Annotated[int | None, option("N", "mcmc: the number of chains.")] = None
    chain_length: Annotated[int | None, option("N", "mcmc: iterations of each chain.")] = None
    burn_in: Annotated[int | None, option("N", "mcmc: iterations to drop from each.")] = None
    prior_ceiling: Annotated[float | None, option("P", "mcmc: the highest guess or slip.")] = None
    tie_common_items: Annotated[
        bool | None,
        typer.Option("--tie-common-items", help="mix-dina: tie items that strategies share."),
    ] = None
    n_init: Annotated[int | None, option("N", "Run exactly so many starts.")] = None
    tol: Annotated[float | None, option("CHANGE", "Stop when EM's steps are this small.")] = None
    max_iter: options.MaxIter = None


@options.shared
def run(
    responses: options.ResponsesFile,
    q_matrix: options.QMatrixFile,
    settings: Settings,
    reading: options.Reading,
    screening: options.Screening,
    out: Annotated[Path | None, option("DIR", "Write the model and all tables here.")] = None,
    model: Annotated[
        list[str] | None,
        option(
            "[ITEM=]NAME",
            "gdina (default), dina, dino, acdm, llm, rrum, or auto, bic or wald to choose by item; "
            "repeat with ITEM= for single items. Or nida, polytomous, ms-dina, mix-dina.",
            "--model",
            "--item-model",
        ),
    ] = None,
    prerequisite: Annotated[
        list[str] | None, option("FIRST,THEN", "Attributes in the order of mastery; repeatable.")
    ] = None,
    strategy: Annotated[
        list[Path] | None, option("FILE", "ms-dina, mix-dina: a further strategy's Q-matrix.")
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Fit a diagnosis model, judge its fit, and diagnose each person."""
    from qml.analysis.folder import Folder
    from qml.cli import fit_results, fit_setup
    from qml.data.writing import use_utf8_output

    inputs = [responses, q_matrix, *(strategy or ()), reading.key, screening.times]
    folder = Folder(out, fit_results.FILES, inputs) if out else None  # refused before the fit
    request = fit_setup.Request(model or [], prerequisite or [], vars(settings), seed)
    estimator, cleaned = request.prepare(
        responses, [q_matrix, *(strategy or ())], reading, screening
    )
    estimator.fit(cleaned.data)

    tables = fit_results.summary_tables(estimator, cleaned)
    if folder:
        fit_results.write(folder, estimator, cleaned, tables)
    use_utf8_output()
    print(fit_results.summary(estimator, cleaned, tables))
    print(f"\nResults are in {out}." if out else "\nAdd --out DIR for mastery.csv and the tables.")
