import re

from qml.report.page import windows_command
from qml.report.paper import render_paper_tables


def test_tables_are_rounded_with_errors_beside_estimates(school):
    page, latex = render_paper_tables(school.analysis, "en")
    row = school.analysis.items.loc["Q2"]
    assert f"{row['guess']:.2f} ({row['guess_se']:.2f}) & {row['slip']:.2f} (" in latex
    assert r"Q10 & 1 & 1{*} & 0 \\" in latex and ">1*<" in page
    assert page.count("<table") == latex.count(r"\begin{longtable}") == 4
    assert not re.search(r"\.\d{4}|nan", page + latex)


def test_names_stay_text_in_both_forms(hostile):
    page, latex = render_paper_tables(hostile.analysis, "zh")
    assert "<img" not in page and "<script" not in page and "题目参数" in page
    assert r"\$x\textasciicircum{}2\_\$ \& \{\{ 7{*}7 \}\}" in latex


def test_a_command_for_windows_quotes_what_its_shells_would_read():
    words = ["qml", "R&D.csv", r"data\q.csv", "spring test.csv", "8,9"]
    assert windows_command(words) == r'qml "R&D.csv" data\q.csv "spring test.csv" "8,9"'


def test_skills_by_degrees_have_their_own_parameters_and_standard(graded):
    _, latex = render_paper_tables(graded, "en")
    row = graded.model.item_parameters_.iloc[0]
    line = next(line for line in latex.splitlines() if line.startswith(f"{row.name} &"))
    assert all(f"{abs(row[name]):.2f}" in line for name in ("guess", "slope", "difficulty"))
    assert "Slope & Difficulty" in latex and "Level for mastery" in latex
