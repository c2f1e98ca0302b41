"""Every message has its Chinese, and a Chinese report has no English of qml's left."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import pytest

import qml
from qml.report import language, page

PACKAGE = Path(language.__file__).parent
PLACEHOLDER = re.compile(r"%\(\w+\)s|\{\w+\}|</?em>")


def messages():
    """Those of the code and the templates. One with a plural is a pair."""
    found = []
    for path in sorted(PACKAGE.rglob("*.py")):
        calls = [n for n in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(n, ast.Call)]
        for call in sorted(calls, key=lambda call: call.lineno):
            if (name := getattr(call.func, "id", "")) in ("_", "_n"):
                texts = tuple(map(ast.literal_eval, call.args[: len(name)]))
                found.append(texts if name == "_n" else texts[0])
    for path in sorted(PACKAGE.rglob("*.html")):
        for _, name, texts in page.templates().extract_translations(path.read_text("utf-8")):
            found.append(
                texts[:2] if name == "ngettext" else texts if isinstance(texts, str) else texts[0]
            )
    return list(dict.fromkeys(found))


def entries(domain):
    return {entry.id: entry for entry in language.read_catalogue("zh", domain) if entry.id}


def test_no_message_lacks_its_translation_and_none_is_left_over():
    wanted, translated = messages(), entries("report")
    assert [message for message in wanted if message not in translated] == []
    assert [message for message in translated if message not in wanted] == []


@pytest.mark.parametrize("domain", ["report", "notes"])
def test_translations_keep_their_placeholders(domain):
    for key, entry in entries(domain).items():
        source, text = (key[1], entry.string[0]) if entry.pluralizable else (key, entry.string)
        assert not text.isascii() and not entry.fuzzy, source
        assert not re.search(r"[一-鿿] %\(|\)s [一-鿿]", text), source
        assert sorted(PLACEHOLDER.findall(text)) == sorted(PLACEHOLDER.findall(source)), source


def test_sentences_from_tables_are_restated_part_by_part():
    text = "Answered only 2 of the 10 items given. Some new remark. Gaps are ignored, as asked."
    assert language.restate(text) == text
    with language.writing_in("zh"):
        assert language.restate(text) == (
            "在施测的10道题中只作答了2道。Some new remark. 未作答的题不计入诊断，这是按您的要求。"
        )
        assert language.restate("Q1 does not need 分数") == "Q1不需要分数"


@pytest.mark.filterwarnings("ignore")
def test_a_chinese_report_of_a_faulty_test_has_no_english_sentence(school, graded, practised):
    X = school.X.assign(Q3=1.0, Q4=1 - school.X["Q4"], Q6=school.X["Q5"]).fillna(9)
    q = school.q.assign(甲=school.q["Ratio"], 乙=school.q.index == "Q1").astype(int)
    quick = {"method": None, "n_init": 1, "diagnosis": "plug_in"}
    faulty = qml.analyze(X, q, not_reached_codes=[9], second_rater=1 - q, **quick)
    for analysis in (faulty, school.analysis, graded, practised):
        html = replace(analysis, language="zh").report()
        assert '<html lang="zh">' in html
        code = r"<(style|script|pre|footer|blockquote)\b.*?</\1>|<[^>]*>|--attempt first"
        code += "|Place value|spring test"
        assert re.findall(r"\b[a-z]+ [a-z]+\b", re.sub(code, "|", html, flags=re.S)) == []


def test_an_unknown_language_is_refused(school):
    with pytest.raises(qml.InputError, match="language must be"):
        qml.analyze(school.X, school.q, language="fr")
