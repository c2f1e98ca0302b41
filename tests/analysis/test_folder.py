import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import qml
from qml.analysis.folder import FILES, TABLES
from qml.errors import DataWarning, InputError
from qml.files import replacing


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def folders(analysis, small, tmp_path_factory):
    """Written once: the results of the analysis, and of an earlier one without a revision."""
    earlier = qml.analyze(*small[:2], method=None)
    named = {"same": analysis, "earlier": earlier}
    return {name: each.write(tmp_path_factory.mktemp(name)).parent for name, each in named.items()}


@pytest.fixture
def fill(folders, tmp_path):
    return lambda name, to=tmp_path: shutil.copytree(folders[name], to, dirs_exist_ok=True)


def test_files(analysis, small, fill, tmp_path):
    fill("same")
    assert analysis.write(tmp_path) == tmp_path / "report.html"
    empty = {f"{name}.csv" for name, table in analysis.tables.items() if not len(table)}
    assert "growth.csv" in empty
    only_over_time = {"learning_curves.csv", "growth.skops"}
    assert set(contents(tmp_path)) == {*FILES, "record.json"} - empty - only_over_time
    assert all(len(pd.read_csv(path)) for path in tmp_path.glob("*.csv"))
    assert qml.read_q_matrix(tmp_path / "revised_q_matrix.csv").equals(small[2])
    mastery = pd.read_csv(tmp_path / "mastery.csv", dtype=str)
    assert mastery.iloc[:, 0].tolist() == small[0].index.tolist()
    assert openpyxl.load_workbook(tmp_path / "results.xlsx").sheetnames == [
        name for name in TABLES if f"{name}.csv" not in empty
    ]
    model = qml.load(tmp_path / "model.skops")
    assert model.predict_proba(small[0]).equals(analysis.model.predict_proba(small[0]))


def test_edited_review_sheets_survive(analysis, fill, tmp_path):
    edited = {}
    fill("same")
    for name in ("review_sheet.csv", "review_sheet_2.csv"):
        edited[name] = (tmp_path / name).read_bytes().replace(b"yes", b"no", 1)
        (tmp_path / name).write_bytes(edited[name])
        with pytest.warns(DataWarning, match="left as it is"):
            analysis.write(tmp_path)
    assert edited.items() <= contents(tmp_path).items()
    assert "review_sheet_3.csv" in (tmp_path / "report.html").read_text("utf-8")


def test_review_in_the_workbook(X, q, fill, tmp_path):
    fill("same")
    book = openpyxl.load_workbook(path := tmp_path / "results.xlsx")
    book["review_sheet"]["D2"] = "no"
    book.save(path)
    before = path.read_bytes()
    with pytest.warns(DataWarning, match="results_2.xlsx"):
        (reviewed := qml.analyze(X, q, method=None, review=path)).write(tmp_path)
    assert (reviewed.revised.q_matrix != q).to_numpy().sum() == 1 and path.read_bytes() == before


def test_sheet_without_rows_can_be_passed_back(X, q, tmp_path):
    empty = qml.analyze(X, q, method=None).tables["review_sheet"]
    qml.write_table(empty, tmp_path / "review_sheet.csv")
    reviewed = qml.analyze(X, q, method="gdi", review=tmp_path / "review_sheet.csv")
    assert reviewed.revised.q_matrix.equals(q)


@pytest.mark.parametrize("name", ["items.csv", "revised_q_matrix.csv", "record.json"])
@pytest.mark.parametrize("earlier", [False, True])
def test_other_files_in_the_way_are_refused(analysis, fill, tmp_path, name, earlier):
    if earlier:
        fill("same")
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=name):
        analysis.write(tmp_path)
    assert contents(tmp_path) == before


def test_interrupted_write_changes_nothing(analysis, fill, tmp_path, monkeypatch):
    def interrupt(model, path):
        path.write_text("half")
        raise KeyboardInterrupt

    fill("earlier")
    before = contents(tmp_path)
    monkeypatch.setattr("qml.storage.save", interrupt)
    with pytest.raises(KeyboardInterrupt):
        analysis.write(tmp_path)
    assert contents(tmp_path) == before


def test_long_table_is_left_to_its_csv_file(analysis, tmp_path, monkeypatch):
    monkeypatch.setattr("qml.analysis.result._MOST_SHEET_CELLS", 1000)
    analysis.write(tmp_path)
    assert "mastery.csv" in openpyxl.load_workbook(tmp_path / "results.xlsx")["mastery"]["A2"].value
    assert len(pd.read_csv(tmp_path / "mastery.csv")) == 300


def fail_on(monkeypatch, name, error):
    replace = Path.replace

    def failing(self, target):
        if Path(target).name == name:
            raise error
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", failing)


@pytest.mark.parametrize("name", ["mastery.csv", "results.xlsx", "record.json"])
def test_file_open_in_excel_leaves_the_folder_as_it_was(analysis, folders, fill, tmp_path, name):
    fill("earlier")
    before = contents(tmp_path)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match="close it"):
        fail_on(patch, name, PermissionError(13, "in use"))
        analysis.write(tmp_path)
    assert contents(tmp_path) == before
    analysis.write(tmp_path)
    assert set(contents(tmp_path)) == set(contents(folders["same"]))


def test_run_killed_among_the_files_is_cleared_up_by_the_next(analysis, fill, tmp_path):
    folder, killed = tmp_path / "results", tmp_path / "killed"
    fill("earlier", folder)
    replace = Path.replace

    def copy_midway(self, target):
        if Path(target).name == "items.csv":
            shutil.copytree(folder, killed)
        return replace(self, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", copy_midway)
        analysis.write(folder)
    assert len(contents(killed)) > len(contents(folder))
    analysis.write(killed)
    assert set(contents(killed)) == set(contents(folder))


def test_draft_of_a_single_file_is_cleared_by_its_next_write(q, tmp_path):
    with replacing(tmp_path / "q.csv") as draft:
        draft.write_text("half")
    draft.write_text("half")  # as a killed run leaves it
    qml.write_table(q, tmp_path / "q.csv")
    assert list(contents(tmp_path)) == ["q.csv"]
