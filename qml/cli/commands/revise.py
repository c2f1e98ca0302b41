"""`qml revise`: the revised Q-matrix, and the changes made."""

from pathlib import Path
from typing import Annotated

from qml.cli import options
from qml.cli.options import option
from qml.errors import InputError


@options.shared
def run(
    responses: options.ResponsesFile,
    q_matrix: options.QMatrixFile,
    revision: options.Revising,
    model: options.Model,
    reading: options.Reading,
    screening: options.Screening,
    weighting: options.Weighting,
    out: Annotated[
        Path | None, option("FILE", "The revised Q-matrix; standard output by default.")
    ] = None,
    write_review: Annotated[
        Path | None, option("FILE", "Write the review sheet, with all its evidence.")
    ] = None,
    probabilities: Annotated[
        Path | None, option("FILE", "Write each entry's probability of being 1.")
    ] = None,
    jobs: options.Jobs = -1,
    seed: options.Seed = 0,
) -> None:
    """Revise a Q-matrix. The changes are listed on standard error."""
    files = *model.files, *revision.files, screening.times, weighting.persons
    inputs = reading.inputs(responses, q_matrix, *files)
    inputs.check_outputs([out, write_review, probabilities])
    keywords = inputs.read(
        q_matrix, **model.keywords(), **screening.keywords(), **weighting.keywords()
    )

    from qml.analysis.files import put_table
    from qml.analysis.pipeline import Job
    from qml.analysis.revising import Proposal, refuse_refits_of_a_bank
    from qml.report import terminal
    from qml.report.q_findings import signal_findings
    from qml.wording.texts import own_texts

    keywords.setdefault("model", "gdina")
    job = Job(**keywords, random_state=seed, n_jobs=jobs)
    refuse_refits_of_a_bank(job, revision.support)
    locked, texts = inputs.locks(revision.locked), own_texts(keywords["q"])
    proposal = Proposal(job, revision.method, locked, texts, revision.encoder)
    terminal.tell(*signal_findings(proposal.signal), *terminal.cleaning_notes(job.cleaned))
    reviser = proposal.reviser
    if probabilities and reviser.probabilities_ is None:
        raise InputError(f"{revision.method} gives no probabilities; only the forests do.")
    put_table(proposal.in_full(reviser.q_matrix_).astype(int), out)
    terminal.tell_changes(reviser, proposal.expert.size)
    if probabilities:
        put_table(proposal.in_full(reviser.probabilities_), probabilities)
    if write_review:
        put_table(proposal.form(), write_review, replace_unknown=False)
        terminal.tell_comparison(proposal.compare(reviser.q_matrix_))
    if revision.support:
        terminal.tell_support(proposal.support())
