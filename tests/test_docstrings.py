"""The examples in the docstrings of the public names run."""

import doctest
from dataclasses import is_dataclass

import matplotlib
import pytest

import qml

PUBLIC = {name: getattr(qml, name) for name in sorted(qml.__all__)}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_run(name, tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    runner, report = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), []
    for examples in doctest.DocTestFinder().find(PUBLIC[name], name, globs={"qml": qml}):
        runner.run(examples, out=report.append)
    assert not runner.failures, "".join(report)
    if PUBLIC[name] is not qml.InputError:
        assert runner.tries
        section = "Attributes\n" if is_dataclass(PUBLIC[name]) else "Parameters\n"
        assert section in PUBLIC[name].__doc__
