"""`qml fit`: fit one model to a Q-matrix as it stands, and diagnose each person."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from qml.cli import options


def _option(metavar: str, description: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=description, show_default=False)


@dataclass(frozen=True)
class Settings:
    """Options that go to the estimator under their own names. None leaves it its default."""

    structure: Annotated[
        str | None,
        _option("NAME", "saturated, independent, higher_order[_1pl|_rasch] or uniform."),
    ] = None
    monotone: Annotated[
        bool | None, typer.Option("--monotone", help="More mastery may never lower a chance.")
    ] = None
    prior: Annotated[
        tuple[float, float] | None, _option("A B", "Beta prior on guesses and slips, such as 2 2.")
    ] = None
    gaps: Annotated[
        str | None, _option("RULE", "Whether skips are evidence: auto, ignore or informative.")
    ] = None
    form: Annotated[str | None, _option("NAME", "polytomous: sequential or cumulative.")] = None
    max_score: Annotated[int | None, _option("N", "polytomous: the highest valid score.")] = None
    method: Annotated[str | None, _option("NAME", "nida, mix-dina: em or mcmc.")] = None
    n_chains: Annotated[int | None, _option("N", "mcmc: the number of chains.")] = None
    chain_length: Annotated[int | None, _option("N", "mcmc: iterations of each chain.")] = None
    burn_in: Annotated[int | None, _option("N", "mcmc: iterations to drop from each.")] = None
    prior_ceiling: Annotated[float | None, _option("P", "mcmc: the highest guess or slip.")] = None
    tie_common_items: Annotated[
        bool | None,
        typer.Option("--tie-common-items", help="mix-dina: tie items that strategies share."),
    ] = None
    n_init: Annotated[int | None, _option("N", "Run exactly so many starts.")] = None
    tol: Annotated[float | None, _option("CHANGE", "Stop when EM's steps are this small.")] = None
    max_iter: Annotated[int | None, _option("N", "The most EM steps from one start.")] = None


@options.shared
def run(
    responses: options.ResponsesFile,
    q_matrix: options.QMatrixFile,
    settings: Settings,
    reading: options.Reading,
    screening: options.Screening,
    out: Annotated[Path | None, _option("DIR", "Write the model and all tables here.")] = None,
    model: Annotated[
        list[str] | None,
        _option(
            "[ITEM=]NAME",
            "gdina (default), dina, dino, acdm, llm, rrum, or auto, bic or wald to choose by item; "
            "repeat with ITEM= for single items. Or nida, polytomous, ms-dina, mix-dina.",
            "--model",
            "--item-model",
        ),
    ] = None,
    prerequisite: Annotated[
        list[str] | None, _option("FIRST,THEN", "Attributes in the order of mastery; repeatable.")
    ] = None,
    strategy: Annotated[
        list[Path] | None, _option("FILE", "ms-dina, mix-dina: a further strategy's Q-matrix.")
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Fit a diagnosis model, judge its fit, and diagnose each person."""
    import qml
    from qml.cli import fit_results, fit_setup
    from qml.data.writing import use_utf8_output, write_table

    inputs = [responses, q_matrix, *(strategy or ()), reading.key, screening.times]
    if out:
        fit_results.check_folder(out, inputs)
    request = fit_setup.Request(model or [], prerequisite or [], vars(settings), seed)
    estimator, cleaned = request.prepare(
        responses, [q_matrix, *(strategy or ())], reading, screening
    )
    given = {"administered": cleaned.administered} if isinstance(estimator, qml.GDINA) else {}
    estimator.fit(cleaned.responses, sample_weight=cleaned.sample_weight, **given)

    tables = fit_results.summary_tables(estimator, cleaned)
    if out:
        tables |= fit_results.detailed_tables(estimator, cleaned)
        estimator.cleaner_ = cleaned.cleaner.for_next_cohort()  # for qml score
        qml.save(estimator, out / fit_results.MODEL_FILE)
        for name, table in tables.items():
            write_table(table, out / f"{name}.csv")
    use_utf8_output()
    print(fit_results.summary(estimator, cleaned, tables))
    print(f"\nResults are in {out}." if out else "\nAdd --out DIR for mastery.csv and the tables.")
