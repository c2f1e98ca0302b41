"""From the arguments of `qml fit` to an estimator, and the cleaned data that it is to fit."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd

import qml
from qml.analysis.labels import labelled
from qml.arguments import read_choice
from qml.arrays import Booleans
from qml.cli.options import Reading, Screening
from qml.data.cleaning import Cleaned, clean
from qml.data.headings import is_heading
from qml.data.item_files import counted_from_one, read_item_table, upright
from qml.data.limits import MAX_SCORE
from qml.engine.item_choice import CHOICE_RULES
from qml.engine.items import ITEM_MODELS
from qml.errors import InputError
from qml.models.options import read_item_models
from qml.models.q_layouts import step_numbers, validate_steps, validate_strategies, within_items

_OTHER_MODELS = {
    "nida": "NIDA",
    "polytomous": "PolytomousDINA",
    "ms-dina": "MultiStrategyDINA",
    "mix-dina": "MixDINA",
}
_CHAIN_SETTINGS = ("n_chains", "chain_length", "burn_in", "prior_ceiling")

Layout = tuple[pd.DataFrame, Callable[[pd.DataFrame, Booleans], Any]]
"""The Q-matrix to clean by, and the estimator's `q` given what is left of it and of its items."""


@dataclass(frozen=True)
class Request:
    """What was asked for: the values of --model and --prerequisite, and the other settings."""

    models: list[str]
    prerequisites: list[str]
    settings: dict[str, Any]
    seed: int

    def prepare(
        self, responses: Path, q_files: list[Path], reading: Reading, screening: Screening
    ) -> tuple[Any, Cleaned]:
        """The estimator, not yet fitted, and the cleaned data."""
        name, by_item = self._models()
        kind = getattr(qml, _OTHER_MODELS.get(name, "GDINA"))
        options = self._options(name, kind)
        X = reading.recorded_responses(responses)
        q, own_q = _read_layout(name, q_files, reading, X.columns)
        top = options.get("max_score", MAX_SCORE if name == "polytomous" else 1)
        cleaned = labelled(clean(X, q, max_score=top, **reading.codes(X), **screening.options()))
        kept = cleaned.cleaner.kept_items_
        if name not in _OTHER_MODELS:
            names = read_item_models(by_item, cleaned.cleaner.q_, default=name)
            options["item_model"] = pd.Series(names)[kept].tolist() if len(by_item) else name
        return kind(own_q(cleaned.q_matrix, kept), random_state=self.seed, **options), cleaned

    def _models(self) -> tuple[str, pd.Series]:
        """The model of the whole test, and those of single items."""
        parts = [value.rpartition("=") for value in self.models]
        whole = [name for _, sign, name in parts if not sign] or ["gdina"]
        if len(whole) > 1:
            raise InputError(f"Give one --model for the whole test; got {', '.join(whole)}.")
        name = read_choice("--model", whole[0], [*ITEM_MODELS, *CHOICE_RULES, *_OTHER_MODELS])
        items = pd.Index([item for item, sign, _ in parts if sign], dtype=object)
        if len(items) and name in _OTHER_MODELS:
            raise InputError(f"--model {name} cannot be mixed with other models by item.")
        return name, pd.Series([name for _, sign, name in parts if sign], items, dtype=object)

    def _options(self, name: str, kind: type) -> dict[str, Any]:
        options = {}
        for setting, value in self.settings.items():
            if value is None:
                continue
            flag, keyword = f"--{setting.replace('_', '-')}", setting.replace("gaps", "missing")
            if keyword not in inspect.signature(kind).parameters:
                raise InputError(f"{flag} does not apply to --model {name}.")
            if setting in _CHAIN_SETTINGS and self.settings["method"] != "mcmc":
                raise InputError(f"{flag} needs --method mcmc.")
            options[keyword] = value
        if self.prerequisites:
            if options.get("structure", "saturated") != "saturated":
                raise InputError("--prerequisite sets the structure; leave out --structure.")
            chains = [value.replace("，", ",").split(",") for value in self.prerequisites]
            if min(map(len, chains)) < 2:
                raise InputError("--prerequisite takes two or more attributes, such as A1,A2.")
            options["structure"] = [pair for chain in chains for pair in pairwise(chain)]
        return options


def _read_layout(name: str, paths: list[Path], reading: Reading, items: pd.Index) -> Layout:
    def read(path: Path) -> pd.DataFrame:
        table = read_item_table(path, reading.q_sheet, reading.encoding, items)
        return counted_from_one(upright(table, path, None, items), items)

    if name in ("ms-dina", "mix-dina"):
        if len(paths) < 2:
            raise InputError(f"--model {name} needs a second Q-matrix: add --strategy FILE.")
        return _strategies(list(map(read, paths)), allow_empty_rows=name == "ms-dina")
    if len(paths) > 1:
        raise InputError(f"--strategy does not apply to --model {name}.")
    if name == "polytomous":
        table = read(paths[0])
        for heading in table.columns:
            if is_heading(heading, "step"):
                return _steps(table.set_index(heading, append=True))
    return reading.q_matrix(paths[0], items), lambda left, kept: left


def _strategies(tables: list[pd.DataFrame], allow_empty_rows: bool) -> Layout:
    union, entries, _ = validate_strategies(tables, allow_empty_rows=allow_empty_rows)
    return union.frame(), lambda left, kept: [
        pd.DataFrame(rows, left.index, union.attributes)[left.columns]
        for rows in entries[kept].swapaxes(0, 1)
    ]


def _steps(table: pd.DataFrame) -> Layout:
    union, entries, max_scores = validate_steps(table)

    def own_q(left: pd.DataFrame, kept: Booleans) -> pd.DataFrame:
        index = within_items(left.index, max_scores[kept], step_numbers(max_scores[kept]), "step")
        return pd.DataFrame(entries[kept.repeat(max_scores)], index, union.attributes)[left.columns]

    return union.frame(), own_q
