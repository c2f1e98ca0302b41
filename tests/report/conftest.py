import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest

import qml
from qml.cli.main import main

matplotlib.use("Agg")

_OFFLINE = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="session")
def hostile():
    """An analysis with gaps and changes, whose names are markup, mathematics and Chinese."""
    test = qml.simulate(n_persons=300, n_items=9, n_attributes=3, identities=2, quality="high")
    X, q = test.responses.copy(), test.q_matrix.copy()
    q.iloc[q.sum(axis=1).argmin()] = 1
    q.columns = ["分数加法", "<img src=x onerror=alert(1)>", "$x^2_$ & {{ 7*7 }}"]
    items = ["</script><b>bold", "</svg><script>alert(2)</script>", "第3题", "<!--", "W" * 90]
    q.index = X.columns = [*items, *q.index[len(items) :]]
    X.index = ["</script><script>alert(3)</script>", "张三", *(f"P{n}" for n in range(2, len(X)))]
    X.iloc[1], X.iloc[2:100, 6:], X["<iframe src=x>"] = np.nan, 7, "3b"
    analysis = qml.analyze(X, q, method="gdi", not_administered_codes=[7])
    return SimpleNamespace(X=X, q=q, analysis=analysis)


@pytest.fixture(scope="session")
def school(tmp_path_factory):
    """`qml analyze` on 303 pupils in classes of 30. The expert left a skill out of Q10 and Q11.

    The first pupil answered nothing, and the second only what needs Place value alone.
    """
    rows = [*np.eye(3, dtype=int).tolist() * 3, [1, 1, 0], [0, 1, 1], [1, 0, 1]]
    items = pd.Index([f"Q{number}" for number in range(1, 13)], name="item")
    truth = pd.DataFrame(rows, items, ["Place value", "Fractions", "Ratio"])
    X = qml.simulate(q=truth, n_persons=303, quality="high", item_model="dina").responses
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.002)
    X.iloc[0], X.iloc[1] = np.nan, [0, np.nan, np.nan] * 3 + [np.nan] * 3
    X.index = pd.Index([f"S{number}" for number in range(1, 304)], name="id")
    X["name"] = ["Ann", "Bo", "孔 明", "José", "=1+1", *(f"Lee{298 - at}" for at in range(298))]
    X["class"] = [f"7{chr(ord('A') + at // 30)}" for at in range(303)]
    q = truth.copy()
    q.loc["Q10", "Fractions"] = q.loc["Q11", "Ratio"] = 0
    folder, written, write = tmp_path_factory.mktemp("school"), [], qml.Analysis.write
    X.to_csv(folder / "spring test.csv")
    q.assign(text=[f"What is <b>{item}</b>?" for item in items]).to_csv(folder / "q.csv")
    options = ["--method", "gdi", "--prior", "2", "2", "--missing", "8", "--missing", "9"]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.chdir(folder)
        patch.setattr(
            qml.Analysis, "write", lambda self, to: written.append(self) or write(self, to)
        )
        main(["analyze", "spring test.csv", "q.csv", *options])
    analysis = replace(written[0], inputs=())
    return SimpleNamespace(X=X, q=q, truth=truth, folder=folder, analysis=analysis)


@pytest.fixture(scope="module")
def tab():
    """One tab of one browser. Any message, error, dialog or request fails the test it came in."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    api, events = pytest.importorskip("playwright.sync_api"), []
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_OFFLINE.split())
        page = browser.new_page(offline=True)
        page.set_default_timeout(10_000)
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(str(error)))
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.on(
            "request", lambda to: to.url.startswith(("file:", "blob:")) or events.append(to.url)
        )
        yield page, events
        browser.close()


@pytest.fixture
def visit(tab, tmp_path):
    """Open the report of an analysis, or the one in a folder."""
    page, events = tab

    def open_report(source, width=1280):
        html = None if isinstance(source, Path) else source.report()
        path = tmp_path / f"report{len(list(tmp_path.iterdir()))}.html"
        path.write_text(html or (source / "report.html").read_text("utf-8"), encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 660})
        page.goto(path.as_uri())
        return page

    events.clear()
    yield open_report
    assert events == []


@pytest.fixture(scope="session")
def terms(school):
    """A class of 42 on three occasions. S3 missed the second, and S9 and S30 the third."""
    tables = qml.simulate_growth(school.truth, n_persons=42, n_occasions=3, learning=0.5).responses
    ids = pd.Index([f"S{number}" for number in range(1, 43)], name="id")
    names = ["Annabel Li", "Ann Montgomery", "Ann", *(f"Pupil {n}" for n in range(4, 43))]
    about = {"name": names, "class": ["7A", "7B"] * 21, "support plan": "dyslexia"}
    absent = [], ["S3"], ["S9", "S30"]
    X = pd.concat(
        table.set_axis(ids).assign(**about, term=term).drop(away)
        for term, (table, away) in enumerate(zip(tables, absent, strict=True), 1)
    )
    design = {"occasions": "term", "groups": "class"}
    options = {"method": None, "n_init": 1, **design}
    return SimpleNamespace(
        three=qml.analyze(X, school.truth, **options),
        by_degrees=qml.analyze(X, school.truth, method=None, mastery_level=0.6, **design),
        two=qml.analyze(X[X["term"] > 1], school.truth, **options),
    )


@pytest.fixture(scope="session")
def graded():
    """A test whose skills come by degrees, and whose names are long."""
    generator, items = np.random.default_rng(0), [f"ReadingItem{n}" for n in range(1, 25)]
    skills = ["Conscientiousness", "Proportionality", "Energy_Transformations_Heat_and_Temperature"]
    q = pd.DataFrame(np.tile(np.eye(3, dtype=int), (8, 1)), items, skills)
    abilities = generator.normal(size=(600, 3)) + generator.normal(size=(600, 1))
    noise = generator.normal(np.linspace(-1.5, 1.5, 24), size=(600, 24))
    X = (abilities @ q.T > noise).astype(int)
    texts = [f"The wording of {item}" for item in q.index]
    return qml.analyze(X, q, method=None, item_texts=texts)


@pytest.fixture(scope="session")
def practised():
    """A practice log in which not everybody meets every skill."""
    practice = qml.simulate_practice(200, 6, 60, 24, run_length=8)
    return qml.analyze(practice.log, practice.q_matrix)
