"""The arguments and options that commands share.

`shared` spreads a parameter annotated with `Reading` or `Screening` into its options::

    @options.shared
    def run(
        responses: options.ResponsesFile,
        q_matrix: options.QMatrixFile,
        reading: options.Reading,
        seed: options.Seed = 0,
    ) -> None:
        cleaned = reading.clean(responses, q_matrix)

Nothing heavy is imported here, so that ``qml --help`` stays quick.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from pandas import DataFrame, Index

    from qml.data.cleaning import Cleaned
    from qml.data.codes import Coding

ResponsesFile = Annotated[
    Path,
    typer.Argument(
        metavar="RESPONSES", help="Persons by items: text, xlsx, SPSS, Stata, R or JSON lines."
    ),
]
QMatrixFile = Annotated[
    Path, typer.Argument(metavar="Q", help="The Q-matrix, items by attributes.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seed for all random choices.")]
Jobs = Annotated[int, typer.Option("--jobs", "--n-jobs", metavar="N", help="Cores; -1 for all.")]
ResultsFolder = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]


def option(metavar: str, description: str, *names: str) -> Any:
    """An option that takes a value and has no default to show."""
    return typer.Option(*names, metavar=metavar, help=description, show_default=False)


Codes = list[str] | None
Times = Annotated[Path | None, option("FILE", "Response times by person, in total or by item.")]
Locked = Annotated[Path | None, option("FILE", "Items by attributes: 1 or x is never revised.")]
Support = Annotated[
    bool, typer.Option("--support", help="Simulate whether these data can support a revision.")
]
Monotone = Annotated[
    bool | None, typer.Option("--monotone", help="More mastery may never lower a chance.")
]
Gaps = Annotated[
    str | None, option("RULE", "Whether skips are evidence: auto, ignore or informative.")
]
MaxIter = Annotated[int | None, option("N", "The most EM steps from one start.")]
SecondRater = Annotated[Path | None, option("FILE", "Another expert's Q-matrix, for kappa.")]


@dataclass(frozen=True)
class Reading:
    """How the input files are to be read."""

    missing: Annotated[Codes, option("CODES", "Codes for a missing answer, such as 9,99.")] = None
    wrong: Annotated[Codes, option("CODES", "Codes to score 0; 'blank' is an empty cell.")] = None
    not_administered: Annotated[Codes, option("CODES", "Codes for an item not given.")] = None
    not_reached: Annotated[Codes, option("CODES", "Codes for an item not reached.")] = None
    right: Annotated[Codes, option("CODES", "Codes to score 1, such as correct or 10,11.")] = None
    key: Annotated[Path | None, option("FILE", "Answer key to score raw choices by.")] = None
    long: Annotated[
        str | None, option("PERSON,ITEM,SCORE", "Headings of a table with a row for each answer.")
    ] = None
    attempt: Annotated[
        str | None, option("RULE", "Which repeat counts in such a table: first, last or best.")
    ] = None
    transposed: Annotated[
        bool, typer.Option("--transposed", help="The responses have items in rows.")
    ] = False
    id_column: Annotated[str | None, option("HEADING", "The column of person IDs.")] = None
    sheet: Annotated[str | None, option("NAME", "The worksheet with the responses.")] = None
    q_sheet: Annotated[str | None, option("NAME", "The worksheet with the Q-matrix.")] = None
    encoding: Annotated[str | None, option("NAME", "Encoding of text files, such as big5.")] = None

    def codes(self, X: "DataFrame | None" = None) -> dict[str, Any]:
        """The declared codes, and the key (by default, that in X's file), for `qml.clean`."""
        from qml.data.item_files import read_key
        from qml.data.response_files import OWN_KEY

        own_key = None if X is None else X.attrs.get(OWN_KEY)
        return {
            "missing_codes": _split(self.missing),
            "wrong_codes": _split(self.wrong),
            "not_administered_codes": _split(self.not_administered),
            "not_reached_codes": _split(self.not_reached),
            "right_codes": _split(self.right),
            "key": read_key(self.key, encoding=self.encoding) if self.key else own_key,
        }

    def q_matrix(self, path: Path, items: "Index") -> "DataFrame":
        """The Q-matrix for these items."""
        from qml.data.item_files import counted_from_one
        from qml.data.reading import read_q_matrix

        q = read_q_matrix(path, sheet=self.q_sheet, encoding=self.encoding, items=items)
        return counted_from_one(q, items)

    def recorded_responses(self, path: Path, coding: "Coding | None" = None) -> "DataFrame":
        """The responses with their codes (or those of `coding`) and raw choices still in place."""
        from qml.data.codes import Coding
        from qml.data.response_files import Layout, read_recorded

        return read_recorded(path, coding or Coding(**self.codes()), Layout(**self.layout()))

    def recorded(self, responses: Path, q_matrix: Path) -> "tuple[DataFrame, DataFrame]":
        """The responses as recorded, and the Q-matrix."""
        X = self.recorded_responses(responses)
        return X, self.q_matrix(q_matrix, X.columns)

    def clean(self, responses: Path, q_matrix: Path, **options: Any) -> "Cleaned":
        """Read both files and clean them; `options` are as for `qml.clean`."""
        X, q = self.recorded(responses, q_matrix)  # first, so that a bad file is refused quickly

        from qml.data.cleaning import clean

        return clean(X, q, **self.codes(X), **options)

    def layout(self) -> dict[str, Any]:
        """Where the responses stand in their file, as keywords of `qml.read_responses`."""
        return {
            "sheet": self.sheet,
            "encoding": self.encoding,
            "id_column": self.id_column,
            "long": _split([self.long]) if self.long else None,
            "attempt": self.attempt,
            "transposed": self.transposed,
        }


@dataclass(frozen=True)
class Screening:
    """Which persons and answers cleaning sets aside from the fit."""

    min_answered: Annotated[
        float, typer.Option(metavar="SHARE", help="Least share of a person's items to be answered.")
    ] = 0.5
    times: Times = None
    min_time: Annotated[
        float | None, option("TIME", "Least mean time for an answer, in the unit of --times.")
    ] = None
    trailing_zeros: Annotated[
        int | None, option("N", "Take a last run of N or more zeros as not reached.")
    ] = None

    def options(self) -> dict[str, Any]:
        """Keywords of `qml.clean`."""
        from qml.data.reading import read_responses

        times = read_responses(self.times) if self.times else None
        return vars(self) | {"times": times}


def shared(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the fields of its dataclass parameters as options, after its own."""
    declared = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in declared.items()
        if is_dataclass(parameter.annotation)
    }
    parameters = [parameter for name, parameter in declared.items() if name not in groups]
    for group in groups.values():
        parameters += inspect.signature(group).parameters.values()

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _split(values: Codes) -> list[str]:
    return [part.strip() for value in values or () for part in value.replace("，", ",").split(",")]
