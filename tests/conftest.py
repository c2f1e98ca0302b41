import json
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import settings

from qml.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25)
settings.load_profile("seeded")

FIXTURES = Path(__file__).parent / "fixtures"
SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def data_folder():
    """The folder of a named test. Public data sets are not in the repository, and may be absent."""

    def find(name):
        for folder in (FIXTURES / name, SHARED / "data" / name):
            if folder.is_dir():
                return folder
        pytest.skip(f"the public data set {name!r} is not in ../shared/data")

    return find


@pytest.fixture(scope="session")
def dataset(data_folder):
    """The responses and Q-matrix of a named test."""

    def read(name):
        files = (data_folder(name) / file for file in ("responses.csv", "q_matrix.csv"))
        return tuple(pd.read_csv(file, index_col=0) for file in files)

    return read


@pytest.fixture(scope="session")
def reference():
    """The results of the R package GDINA 2.9.12 on a named test, by model."""
    return lambda name: json.loads((FIXTURES / "reference" / f"{name}.json").read_text())["models"]


@pytest.fixture
def few_sweeps(monkeypatch):
    """For tests of files, options and conventions, which would otherwise spend their time sampling.

    The same code runs with more Monte Carlo error, so a test of accuracy must not use this.
    """
    monkeypatch.setattr("qml.engine.sampling._THINNING", 1)
    monkeypatch.setattr("qml.engine.sampling._MOST_VISITS", 0)
    monkeypatch.setattr("qml.engine.chains.family._SWEEPS_A_STAGE", 5)


@pytest.fixture
def command(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code or 0, out=out, err=err)

    return run
