"""The report in headless Chromium."""

import shutil
from dataclasses import replace

import pytest

import qml

_OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Open an analysis's report. Any message, error, dialog or request fails the tests."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    api, events = pytest.importorskip("playwright.sync_api"), []
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_OFFLINE.split())

        def open_report(analysis):
            path, page = (
                tmp_path_factory.mktemp("page") / "report.html",
                browser.new_page(offline=True),
            )
            path.write_text(analysis.report(), encoding="utf-8")
            page.on("console", lambda message: events.append(message.text))
            page.on("pageerror", lambda error: events.append(str(error)))
            page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
            page.on(
                "request",
                lambda request: request.url == path.as_uri() or events.append(request.url),
            )
            page.goto(path.as_uri())
            assert events == []
            return page

        yield open_report
        browser.close()
    assert events == []


@pytest.fixture(scope="module")
def page(visit, hostile):
    return visit(hostile.analysis)


def persons(page):
    return page.locator("#person-table th").all_text_contents()


def test_names_stay_text(page, hostile):
    assert page.locator("img, iframe").count() == 0 and page.locator("script").count() == 2
    assert page.locator("#items tbody th").all_text_contents() == hostile.q.index.tolist()
    assert page.locator("#attributes tbody th").all_text_contents() == hostile.q.columns.tolist()
    assert persons(page) == hostile.X.index[:20].tolist()
    drawn = page.locator("#q-matrix svg text").all_text_contents()
    assert {"分数加法", "第3题", "$x^2_$ & {{ 7*7 }}", "</script><b>bold"} <= set(drawn)


def test_sections_and_their_links(page):
    sections = page.eval_on_selector_all("section", "all => all.map(one => one.id)")
    assert " ".join(sections) == (
        "findings q-matrix review fit items attributes persons item-plots gaps cleaning checks"
    )
    assert set(page.eval_on_selector_all("a", "all => all.map(one => one.hash.slice(1))")) == set(
        sections
    )
    for section in ("q-matrix", "review", "attributes", "item-plots", "gaps"):
        assert page.locator(f"#{section} svg").first.bounding_box()["height"] > 50


def test_person_table_shows_the_diagnosis(page, hostile):
    mastery = hostile.analysis.mastery
    bands = page.eval_on_selector_all("#person-table span", "all => all.map(one => one.title)")
    expected = mastery.filter(like="_band")[:20].astype(object).fillna("no diagnosis")
    assert bands == expected.to_numpy().ravel().tolist()
    shown = page.locator("#person-table tr:nth-child(3) span").all_text_contents()
    assert [int(text.strip("<>%")) / 100 for text in shown] == pytest.approx(
        mastery.iloc[2, 1:4].tolist(), abs=0.011
    )
    page.select_option("#person-filter", "1")
    page.click("#person-next")
    assert persons(page) == mastery.index[mastery.iloc[:, 2] < 0.6][20:40].tolist()
    page.select_option("#person-filter", "")


@pytest.mark.parametrize(("medium", "width"), [("screen", 1280), ("screen", 360), ("print", 690)])
def test_nothing_runs_off_the_page(page, medium, width):
    page.emulate_media(media=medium)
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == width
    page.emulate_media(media="screen")


def test_a_hundred_thousand_persons(visit, hostile):
    mastery = hostile.analysis.mastery.sample(100_000, replace=True, random_state=0)
    mastery.index = [f"S{number}" for number in range(len(mastery), 0, -1)]
    page = visit(replace(hostile.analysis, mastery=mastery))
    assert page.text_content("#person-count") == "1 to 20 of 100,000"
    assert page.evaluate("document.documentElement.outerHTML.length") < 4_000_000
    page.fill("#person-search", "s77")
    assert persons(page)[0] == "S77" and page.text_content("#person-count").endswith("of 1,111")


def test_persons_are_shown_and_found_by_their_other_columns(visit, hostile):
    names = ["<b>Li", *["Wu"] * (len(hostile.X) - 1)]
    X = hostile.X.assign(name=names, seat=7.0)
    page = visit(qml.analyze(X, hostile.q, method=None, not_administered_codes=[7]))
    page.fill("#person-search", "<b>li")
    assert page.locator("#person-table th div").all_text_contents() == ["<b>Li"]
    assert "seat: 7" in page.locator("#person-table td.prose").inner_text()
