from collections import Counter

import numpy as np
import pandas as pd
import pytest

import qml
from qml import Grid


def settings_of(grid):
    return pd.DataFrame([test.settings for test in grid.plan()])


def keys(grid, *seed):
    return [test.key for test in grid.plan(*seed)]


def test_the_paper_grid_has_ten_tests_of_324_conditions():
    assert Counter(settings_of(Grid.read("paper")).value_counts()) == {10: 324}


def test_ranges_cover_both_ends_evenly_or_by_logarithm():
    drawn = settings_of(
        Grid(
            tests=1500,
            n_attributes={"from": 3, "to": 5},
            items_per_attribute=4,
            n_persons={"from": 100, "to": 10_000, "log": True},
            wrong=[0, {"from": 0.1, "to": 0.3}],
        )
    )
    shares = drawn["n_attributes"].value_counts(normalize=True)
    assert shares.to_dict() == pytest.approx({3: 1 / 3, 4: 1 / 3, 5: 1 / 3}, abs=0.04)
    assert (drawn["n_items"] == 4 * drawn["n_attributes"]).all()
    assert drawn["n_persons"].median() == pytest.approx(1000, rel=0.2)
    assert drawn["wrong"].eq(0).mean() == pytest.approx(0.5, abs=0.04)
    assert drawn["wrong"][drawn["wrong"] > 0].between(0.1, 0.3).all()


def test_blocks_override_shared_settings_and_counts():
    blocks = [{"name": "a"}, {"replications": 1, "items_per_attribute": [3, 5], "quality": "low"}]
    tests = Grid(tests=1, n_items=9, quality="high", block=blocks).plan()
    assert [(test.block, test.number, test.settings) for test in tests] == [
        ("a", 1, {"n_items": 9, "quality": "high"}),
        ("2", 1, {"n_items": 12, "quality": "low"}),
        ("2", 2, {"n_items": 20, "quality": "low"}),
    ]


@pytest.mark.parametrize("count", ["tests", "replications"])
def test_enlarging_blocks_keeps_earlier_tests(count):
    grid = Grid(wrong=[0.1, 0.2], block=[{count: 2}, {count: 3, "softness": {"from": 0, "to": 1}}])
    larger = keys(grid.replace(**{count: 5}))
    assert set(keys(grid)) < set(larger) and len(set(larger)) == len(larger)


def test_tests_depend_on_the_seed_and_not_on_the_order_of_settings():
    first = Grid(tests=5, wrong=[0.1, 0.2], n_items=[9, 12])
    assert keys(first) == keys(Grid(n_items=(9, 12), wrong=np.array([0.1, 0.2]), tests=5))
    assert len({*keys(first), *keys(first, 1), *keys(first, 0, 1)}) == 15


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"persons": 5}, "no setting 'persons'"),
        ({"quality": ["high", "best"]}, "'best'"),
        ({"quality": {"from": "high", "to": "low"}}, "not a range"),
        ({"wrong": []}, "no levels"),
        ({"wrong": [[0.1]]}, "wrong must be"),
        ({"wrong": {"from": 0.3, "to": 0.1}}, "backwards"),
        ({"wrong": {"from": 0, "to": 0.1, "log": True}}, "above 0"),
        ({"wrong": {"min": 0, "max": 0.1}}, "from, to"),
        ({"tests": 0}, "tests must be"),
        ({"replications": [1, 2]}, "replications must be"),
        ({"tests": 1, "replications": 1}, "not both"),
        ({"n_items": 9, "items_per_attribute": 3}, "not both"),
        ({"q": [[1, 0], [0, 1]], "n_items": 9}, "not both"),
        ({"tests": 10**12}, "at most"),
        (
            {"tests": 1, "n_attributes": [2, 6], "identities": [0, 2], "n_items": [11, 40]},
            "12 items",
        ),
        ({"items_per_attribute": {"from": 1.5, "to": 9}, "identities": 2}, "8 items"),
        ({"n_attributes": [1, 2], "wrong": [0, 0.1]}, "one attribute"),
        ({"guess": [0.1, 0.6], "slip": {"from": 0, "to": 0.5}}, "guess \\+ slip"),
        ({"block": [{}, {"name": "hard", "wrong": 2}]}, "Block hard: wrong"),
        ({"block": [{"name": "a"}, {"name": "a"}]}, "name of its own"),
        ({"block": {"tests": 1}}, "list of tables"),
        ({"training": 3}, "training must be"),
    ],
)
def test_mistakes_are_named_when_the_grid_is_made(table, message):
    with pytest.raises(qml.InputError, match=message):
        Grid(**table)


@pytest.mark.parametrize("content", [b"wrong = [", b"\xff\xfe", b"wrong = 2027-01-01", None])
def test_a_bad_file_is_named(tmp_path, content):
    if content:
        (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(qml.InputError, match=r"mine\.toml"):
        Grid.read(tmp_path / "mine.toml")


def test_a_grid_survives_its_file(tmp_path):
    blocks = [{"name": '难 "a"', "wrong": [0, {"from": 1e-5, "to": 0.2, "log": True}]}]
    grid = Grid(q=np.eye(2), tests=4, block=blocks, training={"bootstrap": False})
    grid.write(tmp_path / "grid.toml")
    assert Grid.read(tmp_path / "grid.toml").table == grid.table


@pytest.mark.parametrize("missing", ["mcar", "booklets"])
def test_a_derived_grid_recovers_the_conditions_of_the_test(missing):
    truth = {"guess": 0.3, "slip": 0.1, "correlation": 0.6, "missing_rate": 1 / 3}
    design = {"n_attributes": 3, "n_items": 36, "n_persons": 2000, "distribution": "correlated"}
    test = qml.simulate(**truth, **design, missing=missing)
    model = qml.GDINA(test.q_matrix, missing="ignore", n_init=1).fit(test.responses)
    grid = qml.derive_grid(model, test.responses, tests=2)
    assert {name: grid.table[name] for name in truth} == pytest.approx(truth, abs=0.06)
    assert missing in grid.table["missing"] and len(grid) == 2
    drawn = grid.plan()[0].simulate()
    np.testing.assert_array_equal(drawn.true_q_matrix, test.q_matrix)
    assert drawn.responses.shape == test.responses.shape


def test_a_block_can_start_from_a_shipped_one():
    block = {"like": "default/weak", "tests": 30, "n_persons": 77}
    settings = [test.settings for test in qml.Grid(correlation=0.1, block=[block]).plan()]
    assert len(settings) == 30
    assert {each["n_persons"] for each in settings} == {77}
    assert all(0.7 <= each["correlation"] <= 0.95 for each in settings)


@pytest.mark.parametrize("like", ["default", "default/absent", "absent/weak", 3])
def test_an_unknown_block_to_start_from_is_named(like):
    with pytest.raises(qml.InputError, match=f"default/graded'; got {like!r}"):
        qml.Grid(block=[{"like": like}])


def test_a_setting_for_every_block_overrules_the_shipped_block():
    grid = qml.Grid.read("default").replace(tests=2, n_persons=77)
    assert [test.settings["n_persons"] for test in grid.plan()] == [77] * 22
