"""The site's API reference has every public name, and the manual names nothing that is gone."""

import re
from pathlib import Path

import qml

ROOT = Path(__file__).parents[1]


def test_every_public_name_is_listed_once():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert sorted(re.findall(r"^::: qml\.(\w+)$", page, re.M)) == sorted(qml.__all__)


def test_the_names_in_the_manual_are_public():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    assert set(re.findall(r"(?<![\w./])qml\.(\w+)[(`)]", text)) - {"NAME"} <= set(qml.__all__)
