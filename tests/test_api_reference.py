import inspect
import re
from pathlib import Path

import qml

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")


def test_every_public_name_is_listed():
    assert set(qml.__all__) - set(re.findall(r"`(\w+)[`(]", PAGE)) == set()


def test_listed_parameters_exist():
    calls = [call for call in re.findall(r"`(\w+)\((.*?)\)`", PAGE) if call[0] in qml.__all__]
    assert len(calls) > 40
    for name, arguments in calls:
        parameters = inspect.signature(getattr(qml, name)).parameters
        assert set(re.findall(r"\w+", arguments)) <= set(parameters), name
