"""The report in headless Chromium, as a teacher and a test developer use it."""

import re
import shlex
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import qml

DESKTOP, PHONE = 1280, 390
BROKEN_WORDS = """() => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const [range, broken] = [new Range(), []];
    while (texts.nextNode()) {
        for (const word of texts.currentNode.data.matchAll(/[A-Za-z][A-Za-z0-9]+/g)) {
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            const boxes = [...range.getClientRects()];
            const isShown = texts.currentNode.parentNode.checkVisibility();
            if (isShown && boxes.length > 1) broken.push(word[0]);
        }
    }
    return broken;
}"""
BANDS = ["not_mastered", "uncertain", "probably_mastered", "mastered", "not_tested"]


@pytest.fixture
def page(visit, school):
    return visit(school.folder / "results")


@pytest.fixture(scope="module")
def bank(school):
    """The tables of a model of 200 attributes, which has no profiles and no fit statistics."""
    analysis, names = school.analysis, [f"Topic number {number}" for number in range(200)]
    old = np.resize(analysis.attributes.index, 200)
    columns = {
        f"{new}_{kind}": analysis.mastery[f"{name}_{kind}"]
        for kind in ("probability", "band", "n_answers")
        for new, name in zip(names, old, strict=True)
    }
    chances = pd.DataFrame({name: columns[f"{name}_probability"] for name in names})
    plans = {"remediation": qml.remediation_order(chances)}
    q = pd.DataFrame(np.resize(np.eye(12, dtype=int), (200, 12)).T, school.q.index, names)
    revised = analysis.revised
    empty = {name: getattr(revised, name)[:0] for name in ("review_sheet", "comparison", "signal")}
    return replace(
        analysis,
        mastery=analysis.mastery[["n_answers", "note"]].join(pd.DataFrame(columns | plans)),
        attributes=analysis.attributes.loc[old].set_axis(names).drop(columns="consistency"),
        items=analysis.items.drop(columns=["rmsea", "guess_se", "slip_se", "residual"]),
        cleaned=replace(analysis.cleaned, q_matrix=q),
        revised=replace(revised, expert_q_matrix=q, q_matrix=q, used="expert", mesa=None, **empty),
        left_out=dict.fromkeys(["fit statistics", "profiles"], "They need every profile."),
        **{name: getattr(analysis, name)[:0] for name in ("profiles", "item_curves", "q_checks")},
    )


def table(school, name):
    return pd.read_csv(school.folder / "results" / f"{name}.csv", index_col=0)


def listed(page, within="#person-table"):
    return page.locator(f"{within} tbody button").all_text_contents()


def cells(page, selector):
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    return page.eval_on_selector_all(f"{selector} tbody tr", script)


def in_view(page, selector):
    box, size = page.locator(selector).first.bounding_box(), page.viewport_size
    across = box["x"] >= 0 and box["x"] + box["width"] <= size["width"]
    return across and box["y"] >= 0 and box["y"] + box["height"] <= size["height"] + 1


def download(page, button):
    with page.expect_download() as started:
        page.click(button)
    return started.value


def on_paper(page):
    """The text of each sheet that the browser's Print gives."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    text = subprocess.run(["pdftotext", "-", "-"], input=page.pdf(), capture_output=True).stdout
    return text.decode().split("\f")[:-1]


def counts_and_lists(page):
    """Each count in view that leads to a list, and the size of that list."""
    script = """all => all.map(one =>
        (one.click(), [one.textContent, byId('person-heading').textContent.split(' ').pop()]))"""
    return page.eval_on_selector_all("[data-verdict]:visible", script)


def card_of(page, item):
    return page.locator("article", has_text=f"Which skills does {item} need?")


def with_sheet(analysis, **columns):
    sheet = analysis.revised.review_sheet.assign(**columns)
    return replace(analysis, revised=replace(analysis.revised, review_sheet=sheet))


def heat_cell(page, item, place):
    cell = page.locator(f".grid tr:has(:text-is('{item}')) td").nth(place)
    return cell.inner_text(), "needed" in cell.get_attribute("class")


def test_names_stay_text(visit, hostile):
    page = visit(hostile.analysis)
    assert page.locator("img, iframe, svg").count() == 0
    assert page.locator(".grid tbody th").all_text_contents() == hostile.q.index.tolist()
    assert page.locator(".grid thead div").all_text_contents() == hostile.q.columns.tolist()
    assert listed(page) == hostile.X.index[:50].tolist()
    for medium, width in [("print", 690), ("screen", DESKTOP), ("screen", 360)]:
        page.emulate_media(media=medium)
        page.set_viewport_size({"width": width, "height": 660})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    page.emulate_media(media="null")


def test_plain_words_a_title_and_named_figures(page, school):
    date = f"{school.analysis.created:%Y-%m-%d}"
    assert "spring test.csv" in page.title() and date in page.title()
    assert date in page.inner_text("header")
    text = page.inner_text("main").replace(page.inner_text("#review-command"), "")
    assert not re.findall(r"\('|\(s\)|\bgdi\b|wald-|\bnan\b|from left to right", text)
    assert "(Q1, Q4, Q7" in text and "Wald test" in text
    assert page.locator("figure").count() == page.locator("figure[aria-label]").count() > 12
    links = page.eval_on_selector_all(
        "a", "all => all.map(one => !!document.querySelector(one.hash))"
    )
    assert all(links)


@pytest.mark.parametrize("width", [DESKTOP, 800, PHONE])
def test_the_first_screen_needs_no_statistics(visit, school, width):
    page = visit(school.folder / "results", width)
    assert all(in_view(page, part) for part in ("#trust-line", "#test-needs", "nav a:last-of-type"))
    assert in_view(page, ".band-counts tbody tr" if width > PHONE else "#skills figcaption")
    assert len({link.bounding_box()["y"] for link in page.locator("nav a:visible").all()}) == 1
    jargon = r"SRMSR|RMSEA|BIC|log-|likelihood|qml\.|\bp [=<]|entries|discrimination"
    assert not re.findall(jargon, page.inner_text("#findings") + repr(school.analysis))


def test_every_count_is_that_of_the_files(page, school):
    attributes, mastery = table(school, "attributes"), table(school, "mastery")
    assert not mastery["in_fit"].iloc[:2].any()  # yet the second pupil is counted
    for name, *counts in cells(page, ".band-counts"):
        bands = mastery[f"{name}_band"].value_counts().rename(lambda band: band.replace(" ", "_"))
        bands["not_tested"] = (
            (mastery[f"{name}_n_answers"] == 0) & (mastery["n_answers"] > 0)
        ).sum()
        assert list(map(int, counts)) == attributes.loc[name, BANDS].tolist()
        assert list(map(int, counts)) == bands.reindex(BANDS, fill_value=0).tolist()
    assert all(count == size for count, size in counts_and_lists(page))

    for name, n_items, rate, *_ in cells(page, "#attribute-figures"):
        assert [int(n_items), rate.split()[0]] == [
            attributes["n_items"][name],
            f"{attributes['mastery_rate'][name]:.0%}",
        ]
    weakest = attributes["not_mastered"].idxmax()
    opening = page.inner_text(".answers")
    assert weakest in opening and str(attributes["not_mastered"].max()) in opening
    assert "differs from the share above" in page.inner_text("#attributes")

    items, sheet, gaps = (table(school, name) for name in ("items", "review_sheet", "gaps_by_item"))
    assert f"{len(mastery)} persons\n{len(items)} items\n3 skills" in page.inner_text("header")
    changed = sheet.query("accept == 'yes'").index.nunique()
    assert page.inner_text("#review-count").endswith(f"{changed} of {sheet.index.nunique()}")
    assert f"Skipped: {gaps['skipped'].sum()} (" in page.inner_text("#gaps")
    for bar in page.locator("#gaps figure").first.locator(".bar").all_inner_texts():
        item, missing = bar.split()
        assert int(missing) == gaps.loc[item].iloc[1:].sum()
    changes = table(school, "gap_sensitivity").query("default == default")["changes"]
    assert int(cells(page, "#treatments")[-1][1]) == changes.sum()


@pytest.mark.parametrize("name", ["two", "three", "by_degrees"])
def test_each_occasion_counts_each_person_once(visit, terms, name):
    analysis = getattr(terms, name)
    page, tables = visit(analysis), analysis.tables
    mastery, changes = tables["mastery"], tables["growth_by_person"].query("tested_both")
    assert page.inner_text("#person-heading") == "term = 3 · Everyone · persons: 42"
    assert "42 persons" in page.inner_text("header") and len(set(listed(page))) == 42
    assert "absent from term = 3. Pupil 9 (S9), Pupil 30 (S30)." in page.inner_text("#persons")
    for term in mastery["term"].unique():
        page.select_option("#occasion", label=f"term = {term}")
        rows, own = mastery[mastery["term"] == term], changes[changes["occasion"] == term]
        for skill, *counts in cells(page, ".band-counts:visible"):
            assert list(map(int, counts)) == rows[f"{skill}_band"].value_counts(sort=False).tolist()
        growth = cells(page, ".growth-table:visible")
        assert len(growth) == own["attribute"].nunique()
        for skill, *_, gained, lost in growth:
            likely = own.loc[own["attribute"] == skill, ["gained", "lost"]] > 0.5
            assert [int(gained), int(lost)] == likely.sum().tolist()
        assert all(count == size for count, size in counts_and_lists(page))
        sizes = re.findall(
            r"(\d+) persons", page.locator("#groups figure:visible").first.inner_text()
        )
        assert list(map(int, sizes)) == rows["class"].value_counts().sort_index().tolist()


def test_a_gap_that_closed_is_not_stated_as_current(terms):
    groups = terms.two.groups
    closed = groups.differences.assign(
        p_adjusted=np.where(groups.differences["occasion"] == 2, 0, 1)
    )
    findings = repr(replace(terms.two, groups=replace(groups, differences=closed)))
    assert "No difference between the groups is clear" in findings and "leads" not in findings


def test_a_pupil_s_page_shows_their_growth(visit, terms):
    page, analysis = visit(terms.two), terms.two
    row = analysis.growth.by_person.query("tested_both and 0.6 < gained < 0.99").iloc[0]
    page.click(f"#person-table button:text-is('{row.person}')")
    line = page.locator("dialog li", has_text=row.attribute)
    chances = analysis.mastery.loc[row.person, f"{row.attribute}_probability"]
    shown = [int(text.strip("<>%")) for text in line.locator(".chip").all_inner_texts()]
    assert shown == pytest.approx(list(100 * chances), abs=1) and "gained" in line.inner_text()


def test_a_pupil_s_page_shows_how_their_levels_grew(visit, terms):
    page = visit(terms.by_degrees)
    page.click("#person-table button:text-is('S3')")  # who missed the second occasion
    before, after = terms.by_degrees.mastery.loc["S3", "Ratio_level"]
    line = page.locator("dialog li", has_text="Ratio").inner_text()
    assert f"level {before:.0%} → {after:.0%} (" in line and "needs 60%" in line


@pytest.mark.parametrize("name", ["graded", "practised"])
def test_levels_and_their_standard_are_those_of_the_tables(visit, request, name):
    analysis = request.getfixturevalue(name)
    page, mastery, standards = visit(analysis), analysis.mastery, analysis.attributes.mastery_level
    standard = f"gets {standards.min():.0%} to {standards.max():.0%} of a skill's items right"
    assert standard in page.inner_text("#class-needs")
    for skill, *counts in cells(page, ".band-counts"):
        bands = mastery[f"{skill}_band"].value_counts(sort=False, dropna=False)
        assert list(map(int, counts))[: len(bands)] == bands.tolist()
    assert all(count == size for count, size in counts_and_lists(page))

    page.select_option("#person-verdict", "")
    assert standard in download(page, "#person-download").path().read_text("utf-8")
    page.click("[data-person='3']")
    row, lines = mastery.iloc[3], page.locator("dialog li")
    tested = [skill for skill in standards.index if row[f"{skill}_n_answers"]]
    assert sorted(lines.locator("b").all_inner_texts()) == sorted(tested)
    [sheet] = on_paper(page)
    for skill in tested:
        level, lower, upper = (row[f"{skill}_level{end}"] for end in ("", "_lower", "_upper"))
        text = f"level {level:.0%} ({lower:.0%} to {upper:.0%}) · needs {standards[skill]:.0%}"
        assert text in lines.filter(has_text=skill).inner_text() and text in sheet
    assert "inferred" not in sheet and ("not tested:" in sheet) == (name == "practised")


def test_a_log_shows_each_learning_curve_and_first_one_that_does_not_rise(visit, practised):
    attributes = practised.attributes.copy()
    attributes.loc["A4", ["learning_gain", "learning_gain_se"]] = 0.01, 0.01
    page = visit(replace(practised, attributes=attributes))
    assert "do not improve with practice on 1 skill: A4" in page.inner_text("#test-needs")
    assert "as of that person's last answer" in page.inner_text("#class-needs")
    first = page.locator("#learning figure").first.inner_text()
    assert first.startswith("A4") and "does not rise Gain from practice: +1 ± 1 points" in first
    assert page.locator("#learning circle").count() == len(practised.learning_curves)


def test_work_waits_for_its_prerequisites(visit, school):
    order = [("Place value", "Ratio")]
    analysis = qml.analyze(school.X, school.truth, method=None, n_init=1, structure=order)
    page, plans = visit(analysis), analysis.mastery["remediation"][2:50]
    shown = [row[1].replace(" (uncertain)", "") for row in cells(page, "#person-table")[2:]]
    assert shown == [plan.replace(" > ", ", ") or "Nothing to work on" for plan in plans]
    both = [plan for plan in shown if "Ratio" in plan and "Place value" in plan]
    assert both and all(plan.index("Place value") < plan.index("Ratio") for plan in both)


def test_a_large_change_on_a_pupil_s_page_is_counted_under_growth(terms):
    mastery, changes = terms.two.mastery, terms.two.growth.by_person.query("tested_both")
    for row in changes.itertuples():
        before, after = mastery.loc[row.person, f"{row.attribute}_probability"]
        assert after - before == pytest.approx(row.gained - row.lost, abs=0.05)


def test_a_hand_out_has_one_pupil_and_no_more_than_name_and_class(visit, terms):
    page = visit(terms.three)
    page.evaluate("window.print = () => {}")
    page.click("#person-pages")
    sheets = on_paper(page)
    assert len(sheets) == 42 and "S2 Ann Montgomery\nclass: 7B" in sheets[1]
    assert "Absent" in sheets[8] and "dyslexia" not in "".join(sheets + on_paper(page))
    page.click("#person-extras summary")
    page.get_by_role("checkbox", name="support plan").check()
    page.click("[data-person='1']")
    [sheet] = on_paper(page)
    assert "support plan: dyslexia" in sheet and re.findall(r"\bS\d+", sheet) == ["S2"]


def test_an_exact_name_comes_before_those_that_contain_it(visit, terms):
    page = visit(terms.three)
    page.fill("#person-search", "ann")
    assert listed(page) == ["S3", "S2", "S1"]
    page.fill("#item-search", "q1")
    found = page.locator("#item-table th > span:first-child:visible").all_inner_texts()
    assert found[0] == "Q1" and sorted(found[1:]) == ["Q10", "Q11", "Q12"]


def test_a_group_is_filtered_sorted_and_downloaded(page, school):
    page.select_option("#person-skill", label="Place value")
    page.select_option("#person-verdict", label="not mastered")
    page.select_option("[name=column-0]", label="7A")
    page.select_option("#person-sort", label="name")
    mastery = table(school, "mastery")
    group = mastery[(mastery["Place value_band"] == "not mastered") & (mastery["class"] == "7A")]
    heading = f"Place value: not mastered · class: 7A · persons: {len(group)}"
    assert page.inner_text("#person-heading") == heading and set(listed(page)) == set(group.index)
    names = group.loc[listed(page), "name"]
    assert names[names.str.startswith("Lee")].is_monotonic_increasing

    path = download(page, "#person-download").path()
    saved = pd.read_csv(path, skiprows=1, index_col=0)
    assert heading in path.read_text("utf-8-sig").splitlines()[0]
    assert saved.index.tolist() == listed(page) and saved["name"].equals(names)
    chances = group["Ratio_probability"].where(group["Ratio_n_answers"] > 0)
    np.testing.assert_allclose(saved["Ratio (%)"] / 100, chances[saved.index], atol=0.0051)
    page.click("[data-sort=skill-2]")
    *tested, untested = listed(page)
    assert saved.loc[tested, "Ratio (%)"].is_monotonic_increasing and untested == "S2"

    page.select_option("#person-verdict", "")
    assert '"\'=1+1"' in download(page, "#person-download").path().read_text("utf-8")


def test_decisions_survive_closing_the_tab(tab, school):
    context = tab[0].context.browser.new_context(offline=True)
    for is_new in (True, False):
        page = context.new_page()
        page.goto((school.folder / "results" / "report.html").as_uri())
        kept = card_of(page, "Q10").get_by_label("Keep the expert's")
        assert kept.is_checked() != is_new
        kept.check()
        page.close()
    context.close()


def test_back_returns_to_the_same_list(page):
    page.select_option("#person-skill", "1")
    page.click("#person-next")
    page.click("nav a[href='#items']")
    before = listed(page), page.inner_text("#person-heading"), page.inner_text("#review-count")
    page.goto("about:blank")
    page.go_back()
    assert (
        listed(page),
        page.inner_text("#person-heading"),
        page.inner_text("#review-count"),
    ) == before
    assert page.input_value("#person-skill") == "1" and page.inner_text("#person-count")[:2] == "51"


def test_the_order_of_work_is_the_file_s_and_no_verdict_is_without_answers(page, school):
    mastery = table(school, "mastery")[:50]
    rows = {row[0].split()[0]: row[1] for row in cells(page, "#person-table")}
    for pupil, plan in mastery["remediation"].dropna().items():
        shown = rows[pupil].splitlines()[0].replace(" (uncertain)", "")
        assert shown.split(", ") == plan.split(" > ")
    assert "not tested: Fractions, Ratio" in rows["S2"] and "Absent" in rows["S1"]
    page.click("[data-person='1']")
    assert page.locator("dialog li .verdict").all_inner_texts() == ["not mastered · answers: 3"]


def test_search_forgives_and_explains(page):
    for typed, found in [("孔明", "S3"), ("jose", "S4"), ("ｓ３０２", "S302"), ("7a BO", "S2")]:
        page.fill("#person-search", typed)
        assert listed(page) == [found]
    page.select_option("[name=column-0]", label="7B")
    assert page.inner_text("#person-notice") == "The filters hide 1 who match “7a BO”."
    page.click("#person-widen button")
    assert listed(page) == ["S2"]
    page.fill("#person-search", "Zed")
    assert page.inner_text("#person-notice") == "No ID, name or other column holds “Zed”."


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_headings_stick_and_never_hide_the_focus(visit, school, width):
    page = visit(school.folder / "results", width)
    page.locator("#person-table tbody button").nth(40).focus()
    for _ in range(15):
        page.keyboard.press("Shift+Tab")
        heading = page.locator("#person-table thead th").first.bounding_box()
        assert page.locator(":focus").bounding_box()["y"] >= heading["y"] + heading["height"] - 1
    assert in_view(page, "#person-table thead th") and in_view(page, ":focus")
    for _ in range(6):
        page.click("#person-next")
    assert listed(page) == ["S301", "S302", "S303"] and in_view(page, "#person-table tbody tr")


def test_printing_takes_the_whole_class(page):
    page.evaluate("window.print = () => {}")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(listed(page)) == 303
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.select_option("[name=column-0]", label="7B")
    page.click("#person-print")
    assert listed(page, "#printout") == [f"S{number}" for number in range(31, 61)]
    assert page.text_content("#printout h2") == "class: 7B · persons: 30"
    assert len(on_paper(page)) <= 2


def test_a_printed_report_is_short_and_its_list_has_headings_on_each_sheet(visit, terms, graded):
    sheets = on_paper(visit(terms.three))
    lists = [sheet for sheet in sheets if "class: 7" in sheet]
    assert len(sheets) <= 10 and len(lists) > 1 and all("Work on" in sheet for sheet in lists)
    assert "".join(lists).count("class: 7") == 42
    assert "1 to 50 of 600" in "".join(on_paper(visit(graded)))


def test_the_page_s_command_works_after_the_demo(visit, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command("demo")
    page = visit(tmp_path / "demo")
    cards = page.locator("article[id]")
    assert cards.count() == cards.filter(has_text="chance of a right answer").count() > 0
    for kept in page.get_by_label("Keep the expert's").all():
        kept.check()
    saved = download(page, "#review-sheet")
    saved.save_as(saved.suggested_filename)
    words = shlex.split(page.inner_text("#review-command"))
    assert command(*words[words.index("analyze") :]).status == 0
    revised = qml.read_q_matrix("demo/reviewed/revised_q_matrix.csv")
    assert revised.equals(qml.read_q_matrix("demo/q_matrix.csv"))


def test_a_rejected_change_is_rerun_by_the_page_s_command(
    visit, school, command, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(school.folder, tmp_path / "work"))
    page = visit(school.folder / "results")
    card, older = card_of(page, "Q10"), page.inner_text("#review-file")
    for part in (
        "What is <b>Q10</b>?",
        "For this change: fit (BIC −",
        "other methods (",
        "chance of a right answer",
    ):
        assert part in card.inner_text()
    assert heat_cell(page, "Q10", 1) == ("added ✓", True)
    card.get_by_label("Keep the expert's: Place value").check()
    assert page.inner_text("#review-file") != older
    expected = school.truth.copy()
    expected.loc["Q10", "Fractions"] = 0
    for button in ("#review-sheet", "#review-q"):
        saved = download(page, button)
        saved.save_as(saved.suggested_filename)
    pd.testing.assert_frame_equal(qml.read_q_matrix("decided_q_matrix.csv"), expected)

    typed = page.inner_text("#review-command")
    assert typed == (
        "qml analyze 'spring test.csv' q.csv --method gdi --prior 2.0 2.0 --missing 8 --missing 9 "
        f"--review {page.inner_text('#review-file')}"
    )
    result = command(*shlex.split(typed)[1:])
    assert result.status == 0
    pd.testing.assert_frame_equal(qml.read_q_matrix("results/revised_q_matrix.csv"), expected)
    page = visit(tmp_path / "work" / "results")
    assert heat_cell(page, "Q10", 1) == ("rejected", False)
    assert "Q11 also needs Ratio. It keeps the expert's skills for Q10" in page.inner_text(
        "#review"
    )


def test_a_change_that_is_not_used_is_not_called_added(visit, school):
    page = visit(replace(school.analysis, revised=replace(school.analysis.revised, used="expert")))
    assert heat_cell(page, "Q10", 1) == ("proposed", False)
    assert "added" not in page.inner_text("#q-matrix") + page.inner_text("#review")


def test_the_map_and_the_cards_give_the_same_items_and_chances(visit, school):
    revised = school.analysis.revised
    sheet = revised.entry_sheet.head(1).assign(
        item="Q12", attribute="Ratio", change="remove", accept="no", status="doubtful"
    )
    sheet = sheet.assign(probability=0.34, verdict="supported", baselines_agreeing="gdi")
    chances = revised.expert_q_matrix.astype(float)
    chances.loc["Q12", "Ratio"] = 0.66
    revised = replace(revised, review_sheet=sheet, probabilities=chances, used="expert")
    page = visit(replace(school.analysis, revised=revised))
    assert (
        page.locator(".grid a").all_inner_texts() == ["Q12"]
        and page.locator("article").count() == 1
    )
    assert heat_cell(page, "Q12", 2) == ("doubtful 66%", True)
    card = card_of(page, "Q12").inner_text()
    assert "doubtful Remove Ratio · the chance that the item needs it is 66%" in card
    assert re.search(r"For this change: .*other methods \(variance explained\)", card)
    assert "Against this change: the answers; the evidence weighed as a whole." in card


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("answers", "the answers."),
        ("wording", "the wording."),
        ("both", "the answers; the wording."),
    ],
)
def test_a_card_says_which_source_speaks_and_why_a_change_is_held_back(
    visit, school, source, named
):
    figures = dict.fromkeys(["baselines_agreeing", "bic_change", "held_out_gain"], np.nan)
    held = with_sheet(school.analysis, source=source, accept="no", held_back="no gain", **figures)
    page = visit(with_sheet(held, similar_items="Q2, Q5"))
    card = card_of(page, "Q10").inner_text()
    assert f"For this change: {named}" in card and "Not made: The change does not clearly" in card
    assert "Items worded like it: Q2, Q5." in card
    assert "may need other skills" in page.inner_text("#test-needs")


def swapping(analysis, accept):
    sheet = analysis.revised.review_sheet.head(2).assign(
        item="Q1",
        attribute=["Place value", "Ratio"],
        change=["remove", "add"],
        advice="Q1 needs Ratio instead of Place value",
        accept=accept,
    )
    return replace(analysis, revised=replace(analysis.revised, review_sheet=sheet))


def test_a_swap_is_one_decision(visit, school):
    page = visit(swapping(school.analysis, "no"))
    assert page.get_by_role("radio").count() == 2
    page.get_by_label("Change to: Ratio").check()
    saved = pd.read_csv(download(page, "#review-sheet").path())
    assert saved.iloc[:, :4].to_numpy().tolist() == [
        ["Q1", "Place value", "remove", "yes"],
        ["Q1", "Ratio", "add", "yes"],
    ]
    assert pd.read_csv(download(page, "#review-q").path()).iloc[0].tolist() == ["Q1", 0, 0, 1]


def test_half_a_swap_is_described_as_it_was_done(school):
    findings = repr(swapping(school.analysis, ["no", "yes"]))
    assert "Q1 also needs Ratio." in findings


def test_one_verdict_on_fit_and_items_that_sort(visit, school):
    comparison, items = school.analysis.revised.comparison.copy(), school.analysis.items.copy()
    comparison.loc[["rmsea2_lower", "rmsea2", "rmsea2_upper"], "revised"] = 0.053, 0.067, 0.082
    items.loc["Q5", ["flags", "discrimination"]] = "nearly uninformative", 0.1
    revised = replace(school.analysis.revised, comparison=comparison)
    page = visit(replace(school.analysis, revised=revised, items=items))
    assert set(re.findall(r"describes the answers (\w+)", page.inner_text("main"))) == {
        "acceptably"
    }
    fit = page.inner_text("#fit")
    assert "0.067\n0.053 to 0.082" in fit

    order = page.locator("#item-table th > span:first-child")
    assert order.all_inner_texts() == items.sort_values("rank").index.tolist()
    assert "(discrimination 0.10)" in page.inner_text("#item-table")
    for ascending in (True, False):
        page.click("#item-table button:text('Guess')")
        assert (
            order.all_inner_texts()
            == items.sort_values("guess", ascending=ascending).index.tolist()
        )


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_no_serious_finding_of_the_accessibility_checker(
    visit, school, terms, graded, practised, width
):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()

    def serious(page):
        found = axe.run(page).response["violations"]
        grave = [one for one in found if one["impact"] in ("serious", "critical")]
        return [(one["id"], one["nodes"][0]["html"]) for one in grave]

    for analysis in (school.analysis, terms.three, practised, graded):
        page = visit(replace(analysis, language="zh" if width == PHONE else "en"), width)
        page.fill("#person-search", "12")  # the checker is slow on a long list
        assert serious(page) == []
    page.click("#person-table tbody button")
    assert serious(page) == []


@pytest.mark.parametrize("width", [DESKTOP, 800, PHONE])
def test_no_word_is_broken_and_nothing_sticks_out(visit, terms, graded, practised, width):
    for analysis in (terms.three, graded, practised):
        page = visit(analysis, width)
        page.click("#person-table tbody button")
        assert page.evaluate(BROKEN_WORDS) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("many", [False, True])
def test_on_a_phone_nothing_is_hidden_or_tiny(visit, school, bank, many):
    page = visit(bank if many else school.analysis, PHONE)
    assert in_view(page, "#class-needs") and page.evaluate(BROKEN_WORDS) == []
    measures = """() => {
        const shown = [...document.querySelectorAll('body *')].filter(one => one.checkVisibility());
        return [
            Math.max(...shown.map((one) => one.getBoundingClientRect().right)),
            Math.min(...shown.map((one) => parseFloat(getComputedStyle(one).fontSize))),
        ];
    }"""
    rightmost, smallest = page.evaluate(measures)
    assert rightmost <= PHONE and smallest >= 12
    assert page.locator("#q-matrix .needed:visible").count() == (200 if many else 15)
    page.locator("#person-table tbody tr").nth(1).scroll_into_view_if_needed()
    assert all(in_view(page, f"#person-table tr:nth-child(2) > {cell}") for cell in ("th", "td"))


def test_a_bank_s_report_says_what_it_leaves_out(visit, bank):
    page = visit(bank)
    assert "Left out: fit statistics, profiles. They need every profile." in page.inner_text(
        "#trust"
    )
    assert page.locator("#fit-table, #profiles, #checks").count() == 0
    page.select_option("#person-skill", "199")
    assert page.locator("#person-table thead th").all_inner_texts()[2:] == ["Topic number 199"]
    plan = bank.mastery["remediation"].iloc[2].split(" > ")
    assert cells(page, "#person-table")[2][1].startswith(plan[0])
    page.click("[data-person='2']")
    assert page.locator("dialog li b").all_inner_texts()[: len(plan)] == plan
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    sizes = "all => all.map(one => parseFloat(getComputedStyle(one).fontSize))"
    assert min(page.eval_on_selector_all("#printout li *", sizes)) >= 12  # 9 points
    page.emulate_media(media="null")


def test_a_hundred_thousand_persons(visit, hostile):
    mastery = hostile.analysis.mastery.sample(100_000, replace=True, random_state=0)
    mastery.index = [f"S{number}" for number in range(len(mastery), 0, -1)]
    cleaned = replace(
        hostile.analysis.cleaned, data=replace(hostile.analysis.cleaned.data, person_columns=None)
    )
    page = visit(replace(hostile.analysis, mastery=mastery, cleaned=cleaned))
    browser = page.context.new_cdp_session(page)
    browser.send("Performance.enable", {"timeDomain": "threadTicks"})  # unmoved by other work
    page.reload()
    assert page.text_content("#person-count") == "1 to 50 of 100,000"
    assert page.evaluate("document.documentElement.outerHTML.length") < 4_000_000
    page.click("#person-pages")
    assert page.inner_text("#person-notice").startswith("At most 1,000 can be printed")
    page.fill("#person-search", "s77")
    assert listed(page)[0] == "S77" and page.text_content("#person-count").endswith("of 1,111")
    metrics = {at["name"]: at["value"] for at in browser.send("Performance.getMetrics")["metrics"]}
    assert 0 < metrics["TaskDuration"] < 2
    browser.detach()


def test_groups_scores_and_advice(visit, school, terms, tmp_path):
    """One page with every such section, of which each part is an analysis of its own."""
    quick, truth = {"method": None, "n_init": 1, "diagnosis": "plug_in"}, school.truth
    study = qml.simulate_groups(truth, {"<b>girls": 0.6, "boys": 0}, dif={"Q5": -0.3})
    q = truth.assign(Shares=truth["Ratio"] * truth.index.isin(["Q3", "Q11"]))
    q["Ratio"] -= q["Shares"]
    compared = qml.analyze(study.responses, q, groups=study.groups, **quick)
    X = school.X.assign(Q1=school.X["Q1"] * (2 + 3 * school.X["Q4"])).dropna()
    scores = qml.analyze(X, truth, max_score=5, **quick).score_probabilities
    analysis = replace(compared, score_probabilities=scores)

    page = visit(analysis, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    rates = analysis.groups.rates.query("attribute == 'Place value'")["rate"]
    shown = page.locator("#groups figure").first.locator("b").all_inner_texts()
    assert [text.split()[0] for text in shown] == [f"{rate:.0%}" for rate in rates]
    assert cells(page, "#groups table")[0][1:3] == ["<b>girls", "boys"]
    assert re.match(r"Q5: .*easier for", page.locator("#dif figure").first.inner_text(), re.S)
    assert re.search(r"unfair.*Easier for \S+: Q5", page.inner_text("#test-needs"), re.S)
    chances = page.locator("#item-table .scores dd").all_text_contents()
    assert [int(text.strip("<>%")) for text in chances] == pytest.approx(
        list(100 * scores["probability"]), abs=1
    )
    assert "Q1: share of the points" in page.text_content("#item-table")

    page.get_by_label("Merge Ratio and Shares").check()
    for button, name in (("#review-sheet", "sheet.csv"), ("#review-q", "q.csv")):
        download(page, button).save_as(tmp_path / name)
    reviewed = qml.analyze(study.responses, q, review=tmp_path / "sheet.csv", **quick)
    merged = truth.rename(columns={"Ratio": "Ratio+Shares"})
    for found in (qml.read_q_matrix(tmp_path / "q.csv"), reviewed.model.q):
        pd.testing.assert_frame_equal(found, merged)
    page.get_by_label("Keep the skills as they are").check()
    download(page, "#review-sheet").save_as(tmp_path / "sheet.csv")
    rejected = repr(qml.analyze(study.responses, q, review=tmp_path / "sheet.csv", **quick))
    assert "Rejected: Merge Ratio and Shares" in rejected and "behave as one" not in rejected
    assert "Accepted: Merge Ratio and Shares" in repr(reviewed) and " 0 " not in repr(reviewed)

    html = "".join(
        replace(each, language="zh").report() for each in (analysis, terms.two, terms.by_degrees)
    )
    code = r"<(style|script|pre|footer)\b.*?</\1>|<[^>]*>|Place value|support plan"
    assert re.findall(r"\b[a-z]+ [a-z]+\b", re.sub(code, "|", html, flags=re.S)) == []
