"""A folder holds one run's files, whole, whatever other runs and signals do."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from threading import Event

import pytest

from qml.analysis.folder import Folder
from qml.errors import InputError
from qml.files import replacing
from qml.folder import HIDDEN_RECORD, OwnFiles

NAMES = ["a.txt", "b.txt", "c.txt"]


def writers(text, names=NAMES):
    return dict.fromkeys(names, partial(Path.write_text, data=text))


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_runs_into_one_folder_take_turns(tmp_path):
    def run(number):
        folders[number].write(writers(str(number)))

    folders = [OwnFiles(tmp_path, NAMES) for _ in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(12)))
    assert set(contents(tmp_path)) == {*NAMES, HIDDEN_RECORD}
    assert len({contents(tmp_path)[name] for name in NAMES}) == 1
    OwnFiles(tmp_path, NAMES).write(writers("last"))  # the record matches the files
    assert contents(tmp_path)["a.txt"] == "last"


def test_a_run_that_begins_during_a_swap_takes_no_file_for_an_edited_one(tmp_path, monkeypatch):
    OwnFiles(tmp_path, NAMES).write(writers("old"))
    read, begun = Path.read_bytes, Event()

    def read_and_fall_behind(path):
        """Another run has the chance to replace everything once the record has been read."""
        record = read(path)
        if not begun.is_set():
            begun.set()
            wait([pool.submit(other.write, writers("new"))], timeout=0.3)
        return record

    other = OwnFiles(tmp_path, NAMES)
    monkeypatch.setattr(Path, "read_bytes", read_and_fall_behind)
    with ThreadPoolExecutor() as pool:
        assert list(OwnFiles(tmp_path, NAMES).names.values()) == NAMES
    assert contents(tmp_path)["a.txt"] == "new"


def test_an_analysis_that_arrived_meanwhile_is_not_spoilt(tmp_path):
    fit, names = Folder(tmp_path, ["items.csv"]), ["items.csv", "report.html"]
    Folder(tmp_path, names).write(writers("analysis", names))
    with pytest.raises(InputError, match="holds an analysis"):
        fit.write(writers("fit", ["items.csv"]))


def test_another_file_being_written_there_is_left_alone(tmp_path):
    with replacing(tmp_path / "mine.txt") as draft:
        draft.write_text("mine")
        Folder(tmp_path, NAMES).write(writers("results"))
    assert contents(tmp_path)["mine.txt"] == "mine"


@pytest.mark.filterwarnings("error")
def test_an_outdated_file_goes_unless_it_was_edited(tmp_path):
    OwnFiles(tmp_path, NAMES).write(writers("old"))
    (tmp_path / "c.txt").write_text("mine")
    OwnFiles(tmp_path, NAMES, editable=NAMES).write(writers("new", ["a.txt"]))
    assert set(contents(tmp_path)) == {"a.txt", "c.txt", HIDDEN_RECORD}
    assert contents(tmp_path)["c.txt"] == "mine"


TERMINATED_MIDWAY = """
import pathlib, signal, sys
from qml.folder import OwnFiles

def replace(draft, target, replace=pathlib.Path.replace):
    if target.name == "b.txt":
        signal.raise_signal(int(sys.argv[2]))
    return replace(draft, target)

signal.signal(int(sys.argv[2]), signal.SIG_DFL)
pathlib.Path.replace = replace
names = ["a.txt", "b.txt", "c.txt"]
OwnFiles(sys.argv[1], names).write(dict.fromkeys(names, lambda path: path.write_text("new")))
"""


@pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_run_terminated_among_the_files_changes_nothing(tmp_path, name):
    OwnFiles(tmp_path, NAMES).write(writers("old"))
    before, number = contents(tmp_path), signal.Signals[name].value
    run = subprocess.run([sys.executable, "-c", TERMINATED_MIDWAY, tmp_path, str(number)])
    assert run.returncode == 128 + number
    assert contents(tmp_path) == before
