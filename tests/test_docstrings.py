"""The examples in the docstrings of the public names run."""

import doctest

import pytest

import qml

DOCUMENTED = ("models", "diagnostics", "imputation", "storage")
PUBLIC = {name: getattr(qml, name) for name in sorted(qml.__all__)}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner, report = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), []
    for examples in doctest.DocTestFinder().find(PUBLIC[name], name, globs={"qml": qml}):
        runner.run(examples, out=report.append)
    assert not runner.failures, "".join(report)
    if PUBLIC[name].__module__.split(".")[1] in DOCUMENTED:
        assert runner.tries
        assert "Parameters\n" in PUBLIC[name].__doc__
