"""The report in headless Chromium, as a teacher and a test developer use it."""

import re
import shlex
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import qml

DESKTOP, PHONE = 1280, 390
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
    q = pd.DataFrame(np.resize(np.eye(12, dtype=int), (200, 12)).T, school.q.index, names)
    revised = analysis.revised
    empty = {name: getattr(revised, name)[:0] for name in ("review_sheet", "comparison", "signal")}
    return replace(
        analysis,
        mastery=pd.DataFrame(columns | {"note": analysis.mastery["note"]}),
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


def sheets_of_paper(page):
    return len(re.findall(rb"/Type /Page\b", page.pdf()))


def with_sheet(analysis, **columns):
    sheet = analysis.revised.review_sheet.assign(**columns)
    return replace(analysis, revised=replace(analysis.revised, review_sheet=sheet))


def heat_cell(page, item, place):
    cell = page.locator(f".grid tr:has(th:text-is('{item}')) td").nth(place)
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
    assert all(links) and page.locator("nav a").count() == page.locator("section").count() == 12


def test_every_count_is_that_of_the_files(page, school):
    attributes, mastery = table(school, "attributes"), table(school, "mastery")
    assert not mastery["in_fit"].iloc[:2].any()  # yet the second pupil is counted
    for name, *counts in cells(page, "#band-counts"):
        bands = mastery[f"{name}_band"].value_counts().rename(lambda band: band.replace(" ", "_"))
        bands["not_tested"] = (
            (mastery[f"{name}_n_answers"] == 0) & (mastery["n_answers"] > 0)
        ).sum()
        assert list(map(int, counts)) == attributes.loc[name, BANDS].tolist()
        assert list(map(int, counts)) == bands.reindex(BANDS, fill_value=0).tolist()
    script = """all => all.map(one =>
        (one.click(), [one.textContent, byId('person-heading').textContent.split(' ').pop()]))"""
    assert all(chart == list for chart, list in page.eval_on_selector_all("[data-band]", script))

    for name, n_items, rate, *_ in cells(page, "#attribute-figures"):
        assert [int(n_items), rate] == [
            attributes["n_items"][name],
            f"{attributes['mastery_rate'][name]:.0%}",
        ]
    weakest = attributes["not_mastered"].idxmax()
    opening = page.inner_text(".answers")
    assert weakest in opening and f" {attributes['not_mastered'].max()} (" in opening
    assert "differs from the share above" in page.inner_text("#attributes")

    items, sheet, gaps = (table(school, name) for name in ("items", "review_sheet", "gaps_by_item"))
    assert f"{len(mastery)} persons\n{len(items)} items\n3 skills" in page.inner_text("header")
    assert page.inner_text("#review-count").endswith(
        f"{sum(sheet['accept'] == 'yes')} of {len(sheet)}"
    )
    assert f"Skipped: {gaps['skipped'].sum()} (" in page.inner_text("#gaps")
    for bar in page.locator("#gaps figure").first.locator(".bar").all_inner_texts():
        item, missing = bar.split()
        assert int(missing) == gaps.loc[item].iloc[1:].sum()
    changes = table(school, "gap_sensitivity").query("default == default")["changes"]
    assert int(cells(page, "#treatments")[-1][1]) == changes.sum()


def test_a_group_is_filtered_sorted_and_downloaded(page, school):
    page.select_option("#person-skill", label="Place value")
    page.select_option("[name=column-0]", label="7A")
    page.select_option("#person-sort", label="name")
    mastery = table(school, "mastery")
    group = mastery[(mastery["Place value_band"] == "not mastered") & (mastery["class"] == "7A")]
    heading = f"Place value: needs work (not mastered) · class: 7A · persons: {len(group)}"
    assert page.inner_text("#person-heading") == heading and set(listed(page)) == set(group.index)
    names = group.loc[listed(page), "name"]
    assert names[names.str.startswith("Lee")].is_monotonic_increasing

    path = download(page, "#person-download").path()
    saved = pd.read_csv(path, skiprows=1, index_col=0)
    assert heading in path.read_text("utf-8-sig").splitlines()[0]
    assert saved.index.tolist() == listed(page) and saved["name"].equals(names)
    np.testing.assert_allclose(
        saved["Ratio (%)"] / 100, group.loc[saved.index, "Ratio_probability"], atol=0.0051
    )
    page.click("[data-sort=skill-2]")
    *tested, untested = listed(page)
    assert saved.loc[tested, "Ratio (%)"].is_monotonic_increasing and untested == "S2"

    page.select_option("#person-skill", "")
    assert '"\'=1+1"' in download(page, "#person-download").path().read_text("utf-8")


def test_back_returns_to_the_same_list_and_decisions(page):
    page.get_by_label("Reject").first.check()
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


def test_advice_claims_no_order_and_no_verdict_without_answers(page, school):
    mastery = table(school, "mastery")[:50]
    rows = {row[0].split()[0]: row[1:] for row in cells(page, "#person-table")}
    hopeless = mastery.index[mastery.iloc[:, 1:4].lt(0.01).sum(axis=1) >= 2]
    assert len(hopeless) and "nearly mastered" not in page.inner_text("#persons")
    for pupil in hopeless:
        weak = [name for name in school.q if mastery.loc[pupil, f"{name}_band"] == "not mastered"]
        assert rows[pupil][0].splitlines()[0] == ", ".join(weak)
    assert "No answers on Fractions, Ratio: the probability is inferred" in rows["S2"][0]
    page.click("[data-person='1']")
    verdicts = page.locator("dialog li .quiet").all_inner_texts()
    assert verdicts == ["not mastered · answers: 3", *["not tested · answers: 0"] * 2]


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
def test_the_last_page_stays_in_view_and_headings_stick(visit, school, width):
    page = visit(school.folder / "results", width)
    page.locator("#person-table tbody tr").nth(40).scroll_into_view_if_needed()
    assert in_view(page, "#person-table thead th") and in_view(page, "#person-next")
    page.focus("#person-next")
    for _ in range(7):
        page.keyboard.press("Enter")
    assert listed(page) == ["S301", "S302", "S303"] and in_view(page, "#person-table tbody tr")
    assert page.evaluate("document.activeElement.id") == "person-next"


def test_printing_takes_the_whole_class(page):
    page.evaluate("window.print = () => {}")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(listed(page)) == 303
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.select_option("[name=column-0]", label="7B")
    page.click("#person-print")
    assert listed(page, "#printout") == [f"S{number}" for number in range(31, 61)]
    assert page.text_content("#printout h2") == "class: 7B · persons: 30"
    assert sheets_of_paper(page) <= 2
    page.click("#person-pages")
    assert sheets_of_paper(page) == 30


def test_a_rejected_change_is_rerun_by_the_page_s_command(
    visit, school, command, tmp_path, monkeypatch
):
    monkeypatch.chdir(shutil.copytree(school.folder, tmp_path / "work"))
    page = visit(school.folder / "results")
    card = page.locator("article", has_text="Q10 also needs Fractions")
    assert "What is <b>Q10</b>?" in card.inner_text() and "BIC" in card.inner_text()
    assert heat_cell(page, "Q10", 1) == ("added ✓", True)
    card.get_by_label("Reject").check()
    expected = school.truth.copy()
    expected.loc["Q10", "Fractions"] = 0
    for button in ("#review-sheet", "#review-q"):
        saved = download(page, button)
        saved.save_as(saved.suggested_filename)
    pd.testing.assert_frame_equal(qml.read_q_matrix("decided_q_matrix.csv"), expected)

    typed = page.inner_text("#review-command")
    assert typed == (
        "qml analyze 'spring test.csv' q.csv --method gdi --prior 2.0 2.0 --missing 8 --missing 9 "
        "--review decisions.csv"
    )
    result = command(*shlex.split(typed)[1:])
    assert result.status == 0 and "doubtful" not in result.out
    pd.testing.assert_frame_equal(qml.read_q_matrix("results/revised_q_matrix.csv"), expected)
    page = visit(tmp_path / "work" / "results")
    assert heat_cell(page, "Q10", 1) == ("rejected", False)
    assert page.inner_text("#review-command") == typed


def test_a_change_that_is_not_used_is_not_called_added(visit, school):
    page = visit(replace(school.analysis, revised=replace(school.analysis.revised, used="expert")))
    assert heat_cell(page, "Q10", 1) == ("proposed", False)
    assert "added" not in page.inner_text("#q-matrix") + page.inner_text("#review")


def test_an_entry_at_56_percent_is_doubtful_and_an_open_one_is_named(visit, school):
    analysis = with_sheet(school.analysis, probability=0.56)
    findings = visit(analysis).inner_text("#findings")
    assert (
        "contradict" not in findings and "Q10 also needs Fractions (doubtful, at 56%)" in findings
    )
    findings = visit(with_sheet(analysis, accept="no", status="doubtful")).inner_text("#findings")
    assert f"first whether {analysis.revised.review_sheet['advice'][0]}." in findings


def test_a_swap_brings_its_other_half_and_no_item_is_left_empty(visit, school):
    sheet = school.analysis.revised.review_sheet.head(2).assign(
        item=["Q1", "Q2"],
        attribute=["Place value", "Fractions"],
        change="remove",
        advice=["Q1 needs Ratio instead of Place value", "Q2 does not need Fractions"],
    )
    page = visit(
        replace(school.analysis, revised=replace(school.analysis.revised, review_sheet=sheet))
    )
    assert "Q2 would need no skill" in page.inner_text("#review-fault")
    assert page.is_disabled("#review-sheet")
    page.get_by_label("Reject").last.check()
    saved = pd.read_csv(download(page, "#review-sheet").path())
    assert saved.iloc[:, :4].to_numpy().tolist() == [
        ["Q1", "Place value", "remove", "yes"],
        ["Q1", "Ratio", "add", "yes"],
        ["Q2", "Fractions", "remove", "no"],
    ]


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
    assert fit.count("0.05 is good") == fit.count("up to 0.08 acceptable") == 3

    order = page.locator("#item-table th span")
    assert order.all_inner_texts() == items.sort_values("rank").index.tolist()
    assert "(discrimination 0.10, under 0.2)" in page.inner_text("#item-table")
    for ascending in (True, False):
        page.click("#item-table button:text('Guess')")
        assert (
            order.all_inner_texts()
            == items.sort_values("guess", ascending=ascending).index.tolist()
        )


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_no_serious_finding_of_the_accessibility_checker(visit, school, width):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page = visit(replace(school.analysis, language="zh" if width == PHONE else "en"), width)
    page.select_option("[name=column-0]", label="7K")
    found = axe.run(page).response["violations"]
    assert [
        (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
    ] == []


@pytest.mark.parametrize("many", [False, True])
def test_on_a_phone_nothing_is_hidden_or_tiny(visit, school, bank, many):
    page = visit(bank if many else school.analysis, PHONE)
    assert in_view(page, ".answers > :has-text('The weakest skill is')")
    assert in_view(page, "nav a:last-child")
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
    assert "Left out: fit statistics, profiles. They need every profile." in page.inner_text("#fit")
    assert page.locator("#fit-table, #item-plots, #checks").count() == 0
    page.select_option("#person-skill", "199")
    assert page.locator("#person-table thead th").all_inner_texts()[2:] == ["Topic number 199"]
    assert re.match(r"Topic number 199, .* and \d+ more", cells(page, "#person-table")[0][1])
    page.fill("#person-search", listed(page)[-1])
    page.evaluate("window.print = () => {}")
    page.click("#person-pages")
    assert sheets_of_paper(page) == len(listed(page))


def test_a_hundred_thousand_persons(visit, hostile):
    mastery = hostile.analysis.mastery.sample(100_000, replace=True, random_state=0)
    mastery.index = [f"S{number}" for number in range(len(mastery), 0, -1)]
    cleaned = replace(
        hostile.analysis.cleaned, data=replace(hostile.analysis.cleaned.data, person_columns=None)
    )
    page = visit(replace(hostile.analysis, mastery=mastery, cleaned=cleaned))
    assert page.text_content("#person-count") == "1 to 50 of 100,000"
    assert page.evaluate("document.documentElement.outerHTML.length") < 4_000_000
    page.click("#person-pages")
    assert page.inner_text("#person-notice").startswith("At most 1,000 can be printed")
    page.fill("#person-search", "s77")
    assert listed(page)[0] == "S77" and page.text_content("#person-count").endswith("of 1,111")


def test_groups_growth_scores_and_advice(visit, school, tmp_path):
    """One page with every such section, of which each part is an analysis of its own."""
    quick, truth = {"method": None, "n_init": 1, "diagnosis": "plug_in"}, school.truth
    study = qml.simulate_groups(truth, {"<b>girls": 0.6, "boys": 0}, dif={"Q5": -0.3})
    q = truth.assign(Shares=truth["Ratio"] * truth.index.isin(["Q3", "Q11"]))
    q["Ratio"] -= q["Shares"]
    compared = qml.analyze(study.responses, q, groups=study.groups, **quick)
    terms = qml.simulate_growth(truth, n_persons=35, learning=0.8).responses
    X = pd.concat([table.assign(term=term) for term, table in enumerate(terms, 1)])
    growth = qml.analyze(X, truth, occasions="term", **quick).growth
    X = school.X.assign(Q1=school.X["Q1"] * (2 + 3 * school.X["Q4"])).dropna()
    scores = qml.analyze(X, truth, max_score=5, **quick).score_probabilities
    analysis = replace(compared, growth=growth, score_probabilities=scores)

    page = visit(analysis, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    rates = analysis.groups.rates.query("attribute == 'Place value'")["rate"]
    shown = page.locator("#groups figure").first.locator("b").all_inner_texts()
    assert [text.split()[0] for text in shown] == [f"{rate:.0%}" for rate in rates]
    assert cells(page, "#group-differences")[0][1:3] == ["<b>girls", "boys"]
    assert re.match(r"Q5: .*favours", page.locator("#dif figure").first.inner_text(), re.S)
    gained = growth.by_person.query("attribute == 'Place value' and gained >= 0.6")["person"]
    listing = f"{len(gained)} persons\n{', '.join(map(str, gained))}"
    assert cells(page, "#growth-table")[0][2] == listing
    assert page.inner_text("#score-plots .key").split() == ["0", "2", "5"]

    page.locator("article", has_text="Merge Ratio and Shares").get_by_label("Accept").check()
    for button, name in (("#review-sheet", "sheet.csv"), ("#review-q", "q.csv")):
        download(page, button).save_as(tmp_path / name)
    reviewed = qml.analyze(study.responses, q, review=tmp_path / "sheet.csv", **quick)
    merged = truth.rename(columns={"Ratio": "Ratio+Shares"})
    for found in (qml.read_q_matrix(tmp_path / "q.csv"), reviewed.model.q):
        pd.testing.assert_frame_equal(found, merged)

    html = replace(analysis, language="zh").report()
    code = r"<(style|script|pre|footer)\b.*?</\1>|<[^>]*>|Place value"
    assert re.findall(r"\b[a-z]+ [a-z]+\b", re.sub(code, "|", html, flags=re.S)) == []
