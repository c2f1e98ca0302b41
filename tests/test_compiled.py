"""The kept machine code is used while it is right, and never otherwise."""

import importlib
import sys

import numba
import pytest
from numba.core.event import install_listener, install_recorder

from qml import compiled

SOURCES = {
    "__init__": "",
    "constants": "STEP = 1\n",
    "unrelated": "",
    "helpers": "from loops.constants import STEP\nfrom qml.compiled import helper\n"
    "@helper\ndef step(x):\n    return x + STEP\n",
    "entry": "from loops import helpers\nfrom qml.compiled import compiled\n"
    "@compiled\ndef run(x):\n    return helpers.step(x)\n"
    "@compiled\ndef twice(x):\n    return run(run(x))\n",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "loops"
    folder.mkdir()
    for name, text in SOURCES.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    assert run_afresh() == (11, "compiled")
    return folder


def run_afresh():
    """Import and call the entry point as a new process would."""
    compiled._read_module.cache_clear()
    for name in [name for name in sys.modules if name.split(".")[0] == "loops"]:
        del sys.modules[name]
    run = importlib.import_module("loops.entry").run
    with install_recorder("numba:compile") as recorder:
        return run(10), "compiled" if recorder.buffer else "kept"


def test_machine_code_outlives_an_edit_that_cannot_reach_it(package):
    (package / "unrelated.py").write_text("X = 1\n")
    assert run_afresh() == (11, "kept")


@pytest.mark.parametrize(
    ("module", "old", "new", "result"), [("constants", "1", "2", 12), ("helpers", "+", "-", 9)]
)
def test_an_edit_in_another_module_is_compiled_in(package, module, old, new, result):
    (package / f"{module}.py").write_text(SOURCES[module].replace(old, new))
    assert run_afresh() == (result, "compiled")
    assert run_afresh() == (result, "kept")


@pytest.mark.parametrize("kind", ["*.nbc", "*.nbi"])
@pytest.mark.parametrize("length", [0, 100])
def test_a_file_cut_short_costs_one_recompile(package, kind, length):
    (file,) = package.rglob(kind)
    file.write_bytes(file.read_bytes()[:length])
    assert run_afresh() == (11, "compiled")
    assert run_afresh() == (11, "kept")


def test_a_full_disk_neither_stops_the_run_nor_revives_old_code(package, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    (package / "constants.py").write_text("STEP = 2\n")
    monkeypatch.setattr("os.replace", refuse)
    assert run_afresh() == run_afresh() == (12, "compiled")


def test_a_loop_runs_where_no_folder_can_be_written(package, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Read-only file system")

    monkeypatch.setattr("os.makedirs", refuse)
    assert run_afresh() == (11, "compiled")


def test_a_loop_may_call_another(package):
    assert importlib.import_module("loops.entry").twice(10) == 12


def test_compiling_is_announced_once_and_for_qml_alone(caplog):
    def loop():
        return 1

    with install_listener("numba:compile", compiled._CompilingNotice()):
        numba.njit(loop)()
        assert not caplog.messages
        loop.__module__ = "qml.loops"
        numba.njit(loop)()
        assert "Compiling" in caplog.text
        caplog.clear()
        numba.njit(loop)()
    assert not caplog.messages
