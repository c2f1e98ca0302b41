"""The manual's code runs, its options exist, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command

from qml.cli.main import app

ROOT = Path(__file__).parents[1]
CASE_STUDY = ROOT / "docs" / "case_study.md"
GUIDES = [ROOT / "README.md", *sorted(set((ROOT / "docs").glob("*.md")) - {CASE_STUDY})]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def blocks(page, languages):
    return re.findall(rf"```({languages})\n(.*?)```", page.read_text("utf-8"), re.S)


def qml_lines(code):
    return [shlex.split(line, comments=True)[1:] for line in re.findall(r"^qml .*", code, re.M)]


@pytest.fixture
def run_page(data_folder, command, tmp_path, monkeypatch):
    """Run a page's blocks marked python or sh beside a test's files, and give its variables."""

    def run(page, test):
        shutil.copytree(data_folder(test), tmp_path, dirs_exist_ok=True)
        monkeypatch.chdir(tmp_path)
        names = {}
        for language, code in blocks(page, "python|sh"):
            if language == "python":
                exec(code, names)
            for arguments in qml_lines(code):
                result = command(*arguments)
                assert result.status == 0, f"{arguments}: {result.err}"
        return names

    return run


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, run_page):
    run_page(page, "simulated")


def test_the_case_study_finds_what_it_says(run_page, dataset, tmp_path):
    (tmp_path / "q_matrix.txt").write_text(blocks(CASE_STUDY, "text")[0][1])
    names = run_page(CASE_STUDY, "probability")
    assert (names["q"] == dataset("probability")[1]).all(axis=None)

    first, sheet = names["analysis"].revised, names["sheet"]
    assert first.q_matrix.equals(names["q"])
    assert list(first.signal.query("p_value < 0.05").index) == ["overall", "independence"]
    assert list(first.advice["suggestion"]) == ["merge"]
    kept, dropped = sheet.loc["b111", "event"], sheet.loc["b109", "independence"]
    assert set(sheet["verdict"].dropna()) == {"cannot tell"} and kept["bic_change"] < -20
    assert [len(row["baselines_agreeing"].split()) for row in (kept, dropped)] == [4, 3]
    assert [kept["probability"], dropped["probability"]] == pytest.approx([1 / 3] * 2, abs=0.07)

    fits = names["reviewed"].revised.comparison.loc[["entries_changed", "bic", "held_out_gain"]]
    change = fits["revised"] - fits["expert"]
    assert change["entries_changed"] == 1
    assert -10 < change["bic"] < 0 < change["held_out_gain"]


def test_the_options_of_commands_that_are_not_run_exist():
    commands = get_command(app).commands
    lines = [line for page in PAGES for _, code in blocks(page, "bash") for line in qml_lines(code)]
    assert lines
    for name, *arguments in lines:
        known = {flag for parameter in commands[name].params for flag in parameter.opts}
        assert {word for word in arguments if word.startswith("--")} <= known, name


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)
