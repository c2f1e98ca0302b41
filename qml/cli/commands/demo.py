"""`qml demo`: the whole job on a simulated test whose Q-matrix has planted errors."""

from dataclasses import replace
from pathlib import Path

from qml.cli import options
from qml.cli.typed import program


def run(
    out: options.ResultsFolder = Path("demo"),
    language: options.Language = "en",
    seed: options.Seed = 0,
) -> None:
    """Analyze a simulated test with planted errors, and say which were found."""
    import qml
    from qml.analysis.demo import demo_test, outcome
    from qml.analysis.folder import FILES, Folder
    from qml.report.terminal import print_analysis

    test = demo_test(seed)
    inputs = {name: getattr(test, name) for name in ("responses", "q_matrix", "true_q_matrix")}
    Folder(out, [*FILES, *(f"{name}.csv" for name in inputs)])  # refused now, not after the work
    analysis = qml.analyze(test.responses, test.q_matrix, language=language, random_state=seed)
    assert isinstance(analysis, qml.Analysis)  # a test is never taken for a practice log
    files = (str(out / name) for name in ("responses.csv", "q_matrix.csv"))
    settings = "--language", language, "--seed", str(seed), "--out", str(out / "reviewed")
    report = replace(analysis, command=[program(), "analyze", *files, *settings]).write(out, inputs)
    print_analysis(analysis, language)
    print("", *outcome(test, analysis), sep="\n")
    print(f"\nOpen {report}. The simulated responses.csv and q_matrix.csv are beside it.")
