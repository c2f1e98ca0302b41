"""The one file format: skops, holding only arrays and built-in values under a format version.

An object is stored as its public name in `qml` and the fields of its `Schema`, so that a file
depends neither on how a class is written nor on another library's internals.
"""

import dataclasses
import inspect
import json
import os
import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from numpy.random import PCG64
from sklearn.base import BaseEstimator

import qml
from qml.data.limits import MAX_FILE_BYTES, check_limit
from qml.errors import InputError, LimitError, ModelFileError
from qml.files import FilePath, replacing
from qml.parallel import working
from qml.schema import PARTS, SCHEMAS, Fields, Schema

FORMAT_VERSION = 3
"""Of the encoding. Each class has a version of its own, in its schema."""

_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
# The labels that their text restores. A datetime is also a date, so it is looked for first.
_FROM_TEXT: dict[type, Any] = {
    datetime: pd.Timestamp,
    date: date.fromisoformat,
    time: time.fromisoformat,
    timedelta: pd.Timedelta,
    Decimal: Decimal,
}
_READERS = {kind.__name__: read for kind, read in _FROM_TEXT.items()}
_LATER_RELEASE = "It comes from a later release: upgrade qml."


@working("Saving")
def save(model: Any, path: FilePath) -> None:
    """Write one of qml's estimators or forests, or a Pipeline of them, to a file.

    Parameters
    ----------
    model : estimator, Forest or Pipeline
    path : str or Path
        An earlier file there is replaced only once the new one is whole.

    See Also
    --------
    load

    Examples
    --------
    >>> import qml
    >>> test = qml.simulate(n_attributes=3)
    >>> qml.save(qml.GDINA(test.q_matrix).fit(test.responses), "model.skops")
    """
    import skops.io

    content = {"format": "qml", "version": FORMAT_VERSION, "model": _encode(model)}
    with replacing(path) as draft:
        skops.io.dump(content, draft, compression=zipfile.ZIP_DEFLATED)


@working("Loading")
def load(path: FilePath) -> Any:
    """Read what `save` wrote, in this or any earlier release. Nothing in the file is run.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    estimator, Forest or Pipeline

    Examples
    --------
    >>> import qml
    >>> qml.save(qml.GDINA([[1, 0], [0, 1]], "dina"), "model.skops")
    >>> qml.load("model.skops").item_model
    'dina'
    """
    import skops.io

    with open(path, "rb") as file:  # noqa: PTH123
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
            check_limit(size, MAX_FILE_BYTES, "bytes in a model file, unpacked")
            content = skops.io.load(path)
            if not isinstance(content, dict) or content.get("format") != "qml":
                raise ModelFileError("It was not written by qml.save.")
            if content["version"] > FORMAT_VERSION:
                raise ModelFileError(_LATER_RELEASE)
            return _decode(content["model"])
        except LimitError:
            raise
        except Exception as error:  # a damaged archive can fail in any way
            reason = error if isinstance(error, ModelFileError) else "It is damaged or foreign."
            raise ModelFileError(f"{path} cannot be opened as a qml model. {reason}") from error


def load_shipped(path: FilePath) -> Any:
    """`load` for the models that come with qml, whose bytes are known.

    Importing skops imports all of scikit-learn, which takes longer than revising a Q-matrix.
    """

    def read(node: dict[str, Any]) -> Any:
        match node["__loader__"]:
            case "ListNode":
                return [read(member) for member in node["content"]]
            case "NdArrayNode":
                return np.load(archive.open(node["file"]))
        return json.loads(node["content"])

    with zipfile.ZipFile(path) as archive:
        return _decode(read(json.loads(archive.read("schema.json"))["content"]["model"]))


def _encode(value: Any) -> Any:
    """A plain value or numeric array as it is, and anything else as [kind, parts...]."""
    if isinstance(value, np.datetime64 | np.timedelta64):  # `item` may turn these into integers
        return _encode(pd.Index([value])[0])
    if isinstance(value, np.generic):
        return _encode(value.item())
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.kind != "O":
            return value
        return ["objects", list(value.shape), [_encode(cell) for cell in value.flat]]
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    for kind in _FROM_TEXT:
        if isinstance(value, kind):
            return ["text", kind.__name__, str(value)]
    if isinstance(value, pd.Interval):
        return ["Interval", _encode(value.left), _encode(value.right), value.closed]
    if isinstance(value, pd.Period):
        return ["Period", value.ordinal, value.freqstr]
    if isinstance(value, pd.CategoricalDtype):
        return ["CategoricalDtype", _encode(value.categories), value.ordered]
    if isinstance(value, pd.MultiIndex):
        levels = [value.get_level_values(level) for level in range(value.nlevels)]
        return ["MultiIndex", _encode(levels)]
    if isinstance(value, pd.Index):
        return ["Index", *_encode_column(value), _encode(value.name)]
    if isinstance(value, pd.Series):
        return ["Series", *_encode_column(value), _encode(value.name), _encode(value.index)]
    if isinstance(value, pd.DataFrame):
        columns = [_encode_column(column) for _, column in value.items()]
        return ["DataFrame", columns, _encode(value.index), _encode(value.columns)]
    if type(value).__name__ in _COLLECTIONS:
        return [type(value).__name__, [_encode(member) for member in value]]
    if isinstance(value, range):
        return _encode(list(value))
    if isinstance(value, Mapping):
        return ["dict", [[_encode(key), _encode(member)] for key, member in value.items()]]
    if isinstance(value, np.random.RandomState):
        return ["RandomState", _encode(value.get_state())]
    if isinstance(value, np.random.SeedSequence):
        return ["SeedSequence", _encode(value.state)]
    if isinstance(value, np.random.Generator) and type(bits := value.bit_generator) is PCG64:
        return ["Generator", _encode(bits.seed_seq), _encode(bits.state)]
    if type(value) is sklearn.pipeline.Pipeline:
        return ["Pipeline", _encode(value.steps)]
    if type(value) is _stored_class(type(value).__name__):
        return _encode_object(value)
    raise InputError(f"qml.save stores qml's own models; it cannot store a {type(value).__name__}.")


def _encode_object(model: Any) -> list[Any]:
    name, state = type(model).__name__, model.__getstate__()
    schema = SCHEMAS.get(name, Schema())
    stored_as = {argument: argument for argument in inspect.signature(type(model)).parameters}
    stored_as |= {attribute: field for field, attribute in schema.fields.items()}
    fields = {stored_as[key]: state[key] for key in stored_as if key in state}
    if "_metadata_request" in state:  # left by set_fit_request and its like
        routing = model.get_metadata_routing()
        methods = re.findall(r"\bset_(\w+)_request\b", " ".join(dir(model)))
        fields["requests"] = {method: getattr(routing, method).requests for method in methods}
    return ["object", name, _encode(fields), schema.version]


def _encode_column(column: pd.Index | pd.Series) -> list[Any]:
    cells = column.to_numpy()
    if cells.dtype.kind == "O" and len(cells) and all(type(cell) is str for cell in cells):
        cells = cells.astype(str)  # one array is far quicker to store than many strings
    return [_encode(cells), _encode_dtype(column.dtype)]


def _encode_dtype(dtype: Any) -> Any:
    if isinstance(dtype, pd.CategoricalDtype):  # its name tells neither the categories nor an order
        return _encode(dtype)
    with suppress(TypeError):
        return str(pd.api.types.pandas_dtype(str(dtype)))
    return "object"  # pandas cannot read the name of every time zone; each time keeps its offset


def _decode_column(cells: Any, dtype: Any) -> pd.Series:
    return pd.Series(_decode(cells), dtype=_decode(dtype))


def _decode(stored: Any) -> Any:
    match stored:
        case None | bool() | int() | float() | str() | np.ndarray():
            return stored
        case ["objects", shape, cells]:
            return np.fromiter(map(_decode, cells), object, len(cells)).reshape(shape)
        case ["text", kind, text]:
            return _READERS[kind](text)
        case ["Interval", left, right, closed]:
            return pd.Interval(_decode(left), _decode(right), closed)
        case ["Period", ordinal, frequency]:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case ["CategoricalDtype", categories, ordered]:
            return pd.CategoricalDtype(_decode(categories), ordered)
        case ["MultiIndex", levels]:
            return pd.MultiIndex.from_arrays(_decode(levels))
        case ["Index", cells, dtype, name]:
            return pd.Index(_decode_column(cells, dtype), name=_decode(name))
        case ["Series", cells, dtype, name, index]:
            return _decode_column(cells, dtype).set_axis(_decode(index)).rename(_decode(name))
        case ["DataFrame", columns, index, names]:
            index = _decode(index)
            numbered = dict(enumerate(_decode_column(*column) for column in columns))
            frame = pd.DataFrame(numbered, index=range(len(index)))
            return frame.set_axis(index).set_axis(_decode(names), axis=1)
        case ["dict", pairs]:
            return {_decode(key): _decode(member) for key, member in pairs}
        case ["Pipeline", steps]:
            return sklearn.pipeline.Pipeline(_decode(steps))
        case ["RandomState", state]:
            legacy = np.random.RandomState()
            legacy.set_state(_decode(state))
            return legacy
        case ["SeedSequence", state]:
            return np.random.SeedSequence(**_decode(state))
        case ["Generator", seed, state]:
            bits = PCG64(_decode(seed))
            bits.state = _decode(state)
            return np.random.Generator(bits)
        case ["object", name, fields, *version]:
            return _rebuild(name, _decode(fields), *version)
        case [kind, members]:
            return _COLLECTIONS[kind](map(_decode, members))
    raise ModelFileError(f"It holds a {type(stored).__name__}, which qml never stores.")


def _rebuild(name: str, fields: Fields, version: int = 1) -> Any:
    """Go through the constructor, so that it checks its arguments and newer ones take defaults."""
    kind, schema = _stored_class(name), SCHEMAS.get(name, Schema())
    if kind is None:
        raise ModelFileError(f"It holds a {name}, which this release does not know.")
    if version > schema.version:
        raise ModelFileError(_LATER_RELEASE)
    requests = fields.pop("requests", {})
    for migrate in schema.migrations[version - 1 :]:
        fields = migrate(fields)
    state = {schema.fields.get(field, field): value for field, value in fields.items()}
    arguments = inspect.signature(kind).parameters.keys() & state.keys()
    model = kind(**{argument: state.pop(argument) for argument in arguments})
    vars(model).update(state)
    with sklearn.config_context(enable_metadata_routing=True):
        for method, request in requests.items():
            getattr(model, f"set_{method}_request")(**request)
    return model


def _stored_class(name: str) -> type | None:
    kind = getattr(qml, name) if name in qml.__all__ else PARTS.get(name)
    if isinstance(kind, type) and (
        issubclass(kind, BaseEstimator) or dataclasses.is_dataclass(kind)
    ):
        return kind
    return None
