import numpy as np
import pandas as pd
import pytest

TEMPLATES = {
    "english": {
        "area": ["Find the area of a {} by {} rectangle.", "A field is {} by {} m. Its area is?"],
        "interest": ["{} pounds earn {}% interest. How much?", "Interest on a loan of {} at {}%"],
        "speed": [
            "A train runs {} km in {} hours. Its speed?",
            "At speed {}, how far in {} hours?",
        ],
    },
    "chinese": {
        "面积": ["长方形长{}米，宽{}米，求面积。", "一块长方形菜地长{}米宽{}米，面积是多少？"],
        "利息": ["存入银行{}元，年利率{}%，求利息。", "贷款{}元，利率是{}%，一年的利息是多少？"],
        "行程": ["火车{}小时行驶{}千米，求速度。", "汽车速度为{}千米，{}小时能行驶多远？"],
    },
    "formulas": {
        "A1": [r"\frac{{{}}}{{9}}+\frac{{{}}}{{9}}", r"\frac{{{}}}{{7}}-\frac{{{}}}{{7}}"],
        "A2": ["{}x+3={}", "{}x-{}=0"],
        "A3": ["({}^2)^{}", "{}^{}"],
    },
}


@pytest.fixture
def bank():
    """A right Q-matrix in which the items take the three attributes in turn, and their texts."""

    def make(language="english", n_items=48, seed=0):
        templates, generator = TEMPLATES[language], np.random.default_rng(seed)
        items = pd.Index([f"Q{number}" for number in range(n_items)], name="item")
        q = pd.DataFrame(np.eye(3, dtype=int)[np.arange(n_items) % 3], items, list(templates))
        texts = [
            str(generator.choice(templates[tag])).format(*generator.integers(2, 99, 2))
            for tag in q.idxmax(axis=1)
        ]
        return q, pd.Series(texts, items)

    return make


@pytest.fixture
def misfiled():
    """The Q-matrix with the first item filed under the second attribute."""

    def misfile(q):
        expert = q.copy()
        expert.iloc[0] = [0, 1, 0]
        return expert

    return misfile
