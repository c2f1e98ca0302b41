"""Sentences that depend on how sure the tables are."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import qml
from qml.errors import DataWarning
from qml.report.class_views import skills_on
from qml.report.findings import find, trust_line
from qml.report.terminal import print_analysis


def with_attributes(analysis, **columns):
    return replace(analysis, attributes=analysis.attributes.assign(**columns))


def test_a_skill_is_weakest_only_if_it_clearly_is(school):
    rates, headlines = np.array([0.5, 0.4, 0.6]), []
    for margin in (0.03, 0.1):
        columns = {
            "mastery_rate": rates,
            "rate_lower": rates - margin,
            "rate_upper": rates + margin,
        }
        analysis = with_attributes(school.analysis, not_mastered=[150, 250, 100], **columns)
        headlines.append(find(analysis).persons[0].headline)
    assert headlines == ["The weakest skill is Fractions.", "No one skill is clearly the weakest."]


def test_rival_solutions_are_the_first_finding(school):
    rivals = {"rival_rate": [np.nan, 0.54, np.nan], "disagreement": 0.35, "mastery_rate": 0.24}
    first = with_attributes(school.analysis, **rivals).findings[0]
    assert first.level == "warning" and "more than one way on Fractions" in first.headline
    assert "24% masters, and another reading 54%" in first.detail


def test_the_lower_of_stated_and_seen_consistency_is_given(school):
    analysis = with_attributes(
        school.analysis, consistency=0.9, split_half_agreement=[0.8, 0.95, 0.85]
    )
    assert "would repeat about 80% to 90% of them" in repr(analysis)


def test_a_coded_group_is_named_with_its_column_and_one_without_a_rate_is_said_to_have_none(terms):
    groups, codes = terms.two.groups, {"7A": 0, "7B": 1}
    rates = groups.rates.assign(group=groups.rates["group"].astype(str).map(codes))
    rates.loc[(rates["group"] == 0) & (rates["attribute"] == "Ratio"), "rate"] = np.nan
    gap = {"difference": -0.2, "lower": -0.3, "upper": -0.1, "p_adjusted": 0.001}
    differences = pd.DataFrame([{"group": 0, "reference": 1, "attribute": "Fractions"} | gap])
    groups = replace(groups, rates=rates, differences=differences, column="female")
    findings = repr(replace(terms.two, groups=groups))
    assert "On Fractions, female = 1 leads female = 0 by 20 points (10 to 30)." in findings
    assert "cannot give one: female = 0 on Ratio." in findings


def test_the_terminal_opens_with_trust_and_then_the_class(school, capsys):
    print_analysis(school.analysis, "en")
    parts = capsys.readouterr().out.split("\n\n")
    assert "these results" in parts[0]
    titles = [part.splitlines()[0] for part in parts[1:]]
    assert titles == ["What the class needs", "What the test needs", "Checks"]


def test_a_skill_that_a_handful_met_does_not_come_first(practised):
    counts = {"not_mastered": [1, 60, 5, 5, 5, 5], "mastered": [1, 70, 95, 95, 95, 95]}
    analysis = with_attributes(practised, uncertain=0, probably_mastered=0, **counts)
    assert skills_on(analysis, 0).index[0] == "A2"


def test_one_sentence_says_which_model_and_why(school, graded, terms):
    assert "by degrees (partial mastery), since that predicts" in repr(graded)
    assert "all or nothing (G-DINA), since that model follows growth." in repr(terms.two)
    kept = graded.model_choice.assign(chosen=[True, False])
    assert "(G-DINA), since degrees of mastery" in repr(replace(school.analysis, model_choice=kept))


def test_the_line_on_trust_names_the_trouble(graded):
    analysis = with_attributes(graded, accuracy=[0.9, 0.7, 0.9])
    findings = find(analysis)
    findings = findings._replace(trust=[at for at in findings.trust if at.topic == "attributes"])
    assert str(trust_line(analysis, findings)) == (
        "Use these results with care. Under 80% of the verdicts are right on Proportionality."
    )


def test_the_reviser_s_own_limits_are_no_doubt_on_the_diagnosis(school):
    with pytest.warns(DataWarning, match="training range"):
        findings = find(qml.analyze(school.X[2:32], school.truth, model="gdina"))
    assert "forest" not in str(findings)
    assert "less sure on a test of this size" in str(findings.test)


def test_a_change_is_judged_by_its_gain_for_other_persons(school):
    gain, error = school.analysis.fit[["held_out_gain", "held_out_gain_error"]]
    assert f"held out, it gains {gain:,.0f} ± {error:,.0f}." in repr(school.analysis)


def test_with_occasions_rows_are_not_called_persons(terms):
    set_aside = np.arange(len(terms.two.mastery)) < 2
    analysis = replace(terms.two, cleaned=replace(terms.two.cleaned, set_aside=set_aside))
    assert "fitted without 2 answer sheets" in repr(analysis)


def test_wording_that_is_passed_on_its_own_is_shown(graded):
    assert "<blockquote>The wording of ReadingItem7</blockquote>" in graded.report()


@pytest.mark.parametrize(("n_answers", "words"), [(900, "too few answers"), (40_000, "too small")])
def test_many_answers_are_never_called_too_few(school, n_answers, words):
    found = school.analysis.dimensionality.copy()
    found.loc[["n_answers", "gain", "gain_error"], "value"] = n_answers, 0.01, 0.02
    assert words in repr(replace(school.analysis, dimensionality=found))


def test_the_terminal_keeps_chinese_sentences_whole(school, capsys):
    print_analysis(school.analysis, "zh")
    headlines = [finding.headline for finding in replace(school.analysis, language="zh").findings]
    printed = capsys.readouterr().out
    assert all(headline in printed for headline in headlines if " " not in headline)


def test_a_bank_that_did_not_converge_is_advised_no_option_that_it_lacks(school):
    bank = SimpleNamespace(converged_=False, profiles_=None, missing_="ignore")
    first = replace(school.analysis, model=bank).findings[0]
    assert str(first) == "The fit did not converge. Its two chains disagree on some verdicts."
