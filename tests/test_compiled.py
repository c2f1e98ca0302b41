"""The kept machine code is used while it is right, and never otherwise."""

import importlib
import sys
from pathlib import Path

import pytest

SOURCES = {
    "__init__": "",
    "constants": "STEP = 1\n",
    "unrelated": "",
    "helpers": "from loops.constants import STEP\nfrom qml.compiled import helper\n"
    "@helper\ndef step(x):\n    return x + STEP\n",
    "entry": "from loops import helpers\nfrom qml.compiled import compiled\n"
    "@compiled\ndef run(x):\n    return helpers.step(x)\n",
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
    importlib.import_module("qml.compiled")._source_digest.cache_clear()
    for name in [name for name in sys.modules if name.split(".")[0] == "loops"]:
        del sys.modules[name]
    run = importlib.import_module("loops.entry").run
    return run(10), "kept" if run.stats.cache_hits else "compiled"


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
    assert len(list(package.rglob("*.nbc"))) == 1


@pytest.mark.parametrize(
    "damage",
    [lambda code: b"", lambda code: code[:500], lambda code: code[:900] + bytes(99) + code[999:]],
)
def test_a_damaged_cache_costs_one_recompile(package, damage):
    (file,) = package.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert run_afresh() == (11, "compiled")
    assert run_afresh() == (11, "kept")


def test_a_full_disk_neither_stops_the_run_nor_revives_old_code(package, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    (package / "constants.py").write_text("STEP = 2\n")
    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert run_afresh() == run_afresh() == (12, "compiled")
