"""`qml fit`: fit one model to a Q-matrix as it stands, and diagnose each person."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from qml.cli import options
from qml.cli.options import option


@options.shared
def run(
    responses: options.ResponsesFile,
    q_matrix: options.QMatrixFile,
    model: options.Model,
    reading: options.Reading,
    screening: options.Screening,
    weighting: options.Weighting,
    group: options.Group = None,
    cluster: options.Cluster = None,
    out: Annotated[Path | None, option("DIR", "Write the model and all tables here.")] = None,
    method: Annotated[str | None, option("NAME", "The same as --estimation.")] = None,
    seed: options.Seed = 0,
) -> None:
    """Fit a diagnosis model, judge its fit, and diagnose each person."""
    from qml.analysis.folder import FIT_FILES, Folder

    inputs = reading.inputs(responses, q_matrix, *model.files, screening.times, weighting.persons)
    folder = Folder(out, FIT_FILES, inputs.paths) if out else None  # refused before the fit
    settings = replace(model, estimation=method or model.estimation).keywords("--method")
    design = weighting.keywords(groups=group, clusters=cluster)
    keywords = inputs.read(q_matrix, **settings, **screening.keywords(), **design)

    from qml.analysis.comparing import check_comparable, compare_groups
    from qml.analysis.model_tables import fit_tables, item_tables
    from qml.analysis.pipeline import Job
    from qml.report.terminal import print_fit, print_groups

    keywords.setdefault("model", "gdina")
    job = Job(**keywords, random_state=seed)
    check_comparable(job)
    job.fit_by_group()
    fitted, left_out = job.fit(), dict[str, str]()
    groups = compare_groups(job, fitted, left_out)
    tables = fit_tables(fitted, job.cleaned, job.design) | groups.tables
    if folder:
        tables |= item_tables(fitted, job.cleaned)
        folder.write_results(tables, job.record(fitted), fitted)
    print_fit(fitted, job.cleaned, tables)
    print_groups(groups, left_out)
    print(f"\nResults are in {out}." if out else "\nAdd --out DIR for mastery.csv and the tables.")
