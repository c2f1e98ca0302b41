"""Grids: which tests to simulate, as data."""

import json
import math
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np

from qml.arguments import require_number
from qml.data.limits import check_limit
from qml.data.q_matrix import validate_q_matrix
from qml.errors import InputError
from qml.files import FilePath, replacing
from qml.simulation.condition import Condition
from qml.simulation.levels import RATIO, Level, Range, read_levels
from qml.simulation.resources import shipped_folder
from qml.simulation.simulate import SimulatedTest, simulate

MAX_TESTS = 1_000_000
_MAX_FILE_BYTES = 1_000_000

_COUNTS = ("tests", "replications")
_LENGTHS = ("n_items", RATIO)
_ROW_SETTINGS = (
    *("identities", "density", "most_attributes"),
    *("popularity", "repetition", "affinity", "facets", "balance"),
)
_Q_SETTINGS = ("n_attributes", *_LENGTHS, *_ROW_SETTINGS)
# The settings that can each be possible, and yet impossible together.
_LINKED = ("n_attributes", *_LENGTHS, "n_persons", "identities", "guess", "slip", "wrong")


@dataclass(frozen=True)
class PlannedTest:
    """One test of a grid, before it is simulated.

    Attributes
    ----------
    block : str
    number : int
        Its place in the block, from 1.
    settings : dict
        Keywords of `simulate`.
    seed : tuple of int
    """

    block: str
    number: int
    settings: dict[str, Any]
    seed: tuple[int, ...]

    @property
    def key(self) -> str:
        """Equal for tests that are the same, whichever grid they come from."""
        return joblib.hash(json.dumps([self.settings, self.seed], sort_keys=True))

    @property
    def shape(self) -> dict[str, int]:
        """The settings that a given Q-matrix fixes; without one, just ``n_attributes``."""
        return _shape(self.settings)

    @property
    def n_attributes(self) -> int:
        return self.shape["n_attributes"]

    def simulate(self) -> SimulatedTest:
        return simulate(random_state=[*self.seed, 1], **self.settings)

    def generator(self) -> np.random.Generator:
        """For whatever analyses the test; independent of the draws that made it."""
        return np.random.default_rng([*self.seed, 2])


class Grid:
    """The tests of a study or a training run. Keywords are the keys of the TOML form.

    Parameters
    ----------
    tests : int, optional
        Draw this many tests, each setting at random.
    replications : int, optional
        Or cross the levels, and make this many tests of each combination. The default is one.
    block : list of dict, optional
        Parts of the grid, each with its own settings and count, and optionally a ``name``.
        With ``like="grid/block"`` a part starts from that block of a grid that comes with qml.
    training : dict, optional
        ``method``, ``seed``, ``held_out`` and scikit-learn forest settings, for `qml.train`.
    q : DataFrame or array, optional
        The true Q-matrix of every test.
    **settings
        Fields of `Condition`, or ``items_per_attribute``. Each is a value, a list of levels, or a
        range such as ``{"from": 200, "to": 2500, "log": True}``.

    Examples
    --------
    >>> len(qml.Grid(n_persons=[500, 1000], wrong=[0.1, 0.2], replications=3))
    12
    """

    def __init__(self, /, **table: Any) -> None:
        self.table = _plain(table)
        shared = dict(self.table)
        self.training, blocks = shared.pop("training", {}), shared.pop("block", None) or [{}]
        if not isinstance(self.training, dict):
            raise InputError(f"training must be a table; got {self.training!r}.")
        if not isinstance(blocks, list) or not all(isinstance(own, dict) for own in blocks):
            raise InputError("block must be a list of tables, each headed [[block]] in a file.")
        self._blocks = []
        for index, own in enumerate(blocks, start=1):
            name = str(own.get("name", index))
            with _naming(f"Block {name}: " if own else ""):
                if "like" in own:  # written out, so that the table stands alone
                    own |= _inherit(_shipped_block(own.pop("like")), own)
                self._blocks.append(_Block(name, _inherit(shared, own)))
        if len({block.name for block in self._blocks}) < len(blocks):
            raise InputError("Each block needs a name of its own.")
        check_limit(sum(block.size for block in self._blocks), MAX_TESTS, "tests in a grid")

    @classmethod
    def read(cls, source: FilePath) -> Self:
        """From a TOML file, or the name of a grid that comes with qml, such as ``"paper"``."""
        shipped = _shipped_grids()
        path = Path(source) if Path(source).is_file() else shipped.get(str(source))
        if path is None:
            names = ", ".join(sorted(shipped))
            raise InputError(f"There is no grid file {source}. These come with qml: {names}.")
        check_limit(path.stat().st_size, _MAX_FILE_BYTES, "bytes in a grid file")
        try:
            table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{source} is not a TOML file in UTF-8: {error}.") from error
        with _naming(f"{source}: "):
            return cls(**table)

    def write(self, path: FilePath) -> None:
        """Write the TOML form."""
        with replacing(path) as draft:
            draft.write_text("".join(_toml_pairs(self.table, "\n")), encoding="utf-8")

    def replace(self, /, **changes: Any) -> Self:
        """The same grid with these settings, or this count, in every block."""
        table = _inherit(self.table, changes)
        if "block" in table:
            table["block"] = [_without(own, changes) for own in table["block"]]
        return type(self)(**table)

    def plan(self, seed: int = 0, stream: int = 0) -> list[PlannedTest]:
        """Every test. Enlarging a block, or adding one at the end, leaves the others as they were.

        Another `stream` gives other tests from the same seed.
        """
        require_number("seed", seed, Integral, 0, 2**32 - 1)
        return [
            block.test(number, (int(seed), stream, index, number))
            for index, block in enumerate(self._blocks)
            for number in range(block.size)
        ]

    def __len__(self) -> int:
        return sum(block.size for block in self._blocks)

    def __repr__(self) -> str:
        return f"Grid({', '.join(f'{name}={value!r}' for name, value in self.table.items())})"


def as_grid(grid: Any) -> Grid:
    """A grid from its file, its name or its table, or as it is."""
    if isinstance(grid, Mapping):
        return Grid(**grid)
    if isinstance(grid, str | Path):
        return Grid.read(grid)
    if not isinstance(grid, Grid):
        raise InputError(f"grid must be a Grid, a dict, or a file's name; got {grid!r}.")
    return grid


def _shipped_grids() -> dict[str, Path]:
    return {path.stem: path for path in shipped_folder("training/grids").glob("*.toml")}


def _shipped_block(like: Any) -> dict[str, Any]:
    source, _, name = str(like).partition("/")
    path = _shipped_grids().get(source)
    for block in Grid.read(path)._blocks if path else []:
        if block.name == name:
            return _without(block.table, {"name": name})
    raise InputError(f"like takes a block that comes with qml, as 'default/graded'; got {like!r}.")


class _Block:
    def __init__(self, name: str, table: dict[str, Any]) -> None:
        for either, other in (_COUNTS, _LENGTHS, *product("q", _Q_SETTINGS)):
            if either in table and other in table:
                raise InputError(f"Give {either} or {other}, not both.")
        self.name, self.table, self.crossed = name, table, "tests" not in table
        count = table.get("tests", table.get("replications", 1))
        require_number(_COUNTS[self.crossed], count, Integral, 1)
        self.fixed = {"q": table["q"]} if "q" in table else {}
        settings = sorted(table.keys() - {*_COUNTS, "name", "q"})
        self.levels = {setting: read_levels(setting, table[setting]) for setting in settings}
        self.size = count * (math.prod(map(len, self.levels.values())) if self.crossed else 1)
        ends = {key: _ends(self.levels[key]) for key in _LINKED if key in self.levels}
        for corner in product(*ends.values()):
            chosen = self._complete(dict(zip(ends, corner, strict=True)))
            if chosen.pop("q", None):
                chosen |= _shape(self.fixed) | {"identities": 0}
            Condition(**chosen)

    def test(self, number: int, seed: tuple[int, ...]) -> PlannedTest:
        generator, rest, settings = np.random.default_rng([*seed, 3]), number, {}
        for name, levels in self.levels.items():
            rest, index = divmod(rest, len(levels))
            level = levels[index if self.crossed else generator.integers(len(levels))]
            settings[name] = level.draw(generator) if isinstance(level, Range) else level
        return PlannedTest(self.name, number + 1, self._complete(settings), seed)

    def _complete(self, settings: dict[str, Any]) -> dict[str, Any]:
        if RATIO in settings:
            settings["n_items"] = round(settings.pop(RATIO) * _shape(settings)["n_attributes"])
        return settings | self.fixed


def _shape(settings: dict[str, Any]) -> dict[str, int]:
    if "q" not in settings:
        return {"n_attributes": settings.get("n_attributes", Condition.n_attributes)}
    return {"n_items": len(settings["q"]), "n_attributes": len(settings["q"][0])}


def _ends(levels: list[Level]) -> set[Any]:
    values = [end for at in levels for end in (at[:2] if isinstance(at, Range) else [at])]
    return {min(values), max(values)}


def _without(table: dict[str, Any], others: Mapping[str, Any]) -> dict[str, Any]:
    """The table less the keys of `others`, and less the keys that those take the place of."""
    rivals = {key for pair in (_COUNTS, _LENGTHS) if others.keys() & pair for key in pair}
    return {key: value for key, value in table.items() if key not in others.keys() | rivals}


def _inherit(shared: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    return _without(shared, own) | own


@contextmanager
def _naming(index: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{index}{error}") from None


def _plain(value: Any, key: str = "") -> Any:
    """The value in built-in types. None leaves a setting out, but is a value for scikit-learn."""
    if key == "q":
        return validate_q_matrix(value).entries.tolist()
    if isinstance(value, Mapping):
        given = {
            name: part for name, part in value.items() if part is not None or key == "training"
        }
        return {name: _plain(part, name) for name, part in given.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        check_limit(len(value), MAX_TESTS, "levels of a setting")
        return [_plain(part) for part in value]
    return value.item() if isinstance(value, np.generic) else value


def _toml_pairs(table: dict[str, Any], end: str = "") -> list[str]:
    return [f"{key} = {_toml(value)}{end}" for key, value in table.items()]


def _toml(value: Any) -> str:
    if value is None:
        raise InputError("A TOML file cannot hold None. Give that setting to qml.train instead.")
    if isinstance(value, dict):
        return f"{{{', '.join(_toml_pairs(value))}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
