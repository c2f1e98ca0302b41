"""The arguments and options that commands share.

`shared` spreads a parameter annotated with a dataclass, such as `Reading`, into its options::

    @options.shared
    def run(
        responses: options.ResponsesFile,
        q_matrix: options.QMatrixFile,
        reading: options.Reading,
        seed: options.Seed = 0,
    ) -> None:
        job = Job(**reading.inputs(responses, q_matrix).read(q_matrix), random_state=seed)

Nothing heavy is imported here, so that ``qml --help`` stays quick.
"""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from qml.errors import InputError

if TYPE_CHECKING:
    from qml.analysis.files import Inputs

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
Language = Annotated[
    str, typer.Option(metavar="CODE", help="Of the report: en, or zh for Chinese.")
]
SecondRater = Annotated[Path | None, option("FILE", "Another expert's Q-matrix, for kappa.")]
MaxScore = Annotated[
    str | None,
    option(
        "N",
        "For partial credit: the highest score; one for each item, as 1,1,3; or the name of "
        "the Q-matrix's column or the responses' row that has them.",
    ),
]
Group = Annotated[str | None, option("COLUMN", "Compare these groups' mastery, and test for DIF.")]
Cluster = Annotated[str | None, option("COLUMN", "The units that were sampled, such as schools.")]

METHOD_HELP = (
    "forest, rf-p, rf-l, rf-r, gdi, gdi-predicted, gdi-iterated, wald-ic, wald-xpd, hull, "
    "hull-once, hull-mcfadden, mlr-b, delta, rss, beta, lasso, a file written by qml train, "
    "or none in qml analyze."
)
_CHAIN_SETTINGS = ("n_chains", "chain_length", "burn_in", "prior_ceiling")
_WITH_STRATEGIES = ("ms-dina", "mix-dina")


@dataclass(frozen=True)
class Reading:
    """How the input files are to be read."""

    missing: Annotated[Codes, option("CODES", "Codes for a missing answer, such as 9,99.")] = None
    wrong: Annotated[Codes, option("CODES", "Codes to score 0; 'blank' is an empty cell.")] = None
    not_administered: Annotated[Codes, option("CODES", "Codes for an item not given.")] = None
    not_reached: Annotated[Codes, option("CODES", "Codes for an item not reached.")] = None
    right: Annotated[Codes, option("CODES", "Codes to score 1, such as correct or 10,11.")] = None
    recode: Annotated[Codes, option("CODE=SCORE,...", "Scores of codes, as 20=2,21=2.")] = None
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
    id_column: Annotated[str | None, option("HEADING", "The IDs; or several, as school,id.")] = None
    sheet: Annotated[str | None, option("NAME", "The worksheet with the responses.")] = None
    q_sheet: Annotated[str | None, option("NAME", "The worksheet with the Q-matrix.")] = None
    encoding: Annotated[str | None, option("NAME", "Encoding of text files, such as big5.")] = None

    def inputs(self, responses: Path, *others: Path | None) -> "Inputs":
        """The responses, and the other files that the command will read."""
        from qml.analysis.files import Inputs

        kinds = "missing", "wrong", "not_administered", "not_reached", "right"
        codes: dict[str, Any] = {f"{kind}_codes": _split(getattr(self, kind)) for kind in kinds}
        codes["recode"] = dict(pair.partition("=")[::2] for pair in _split(self.recode)) or None
        names = "sheet", "encoding", "id_column", "attempt", "transposed"
        layout = {name: getattr(self, name) for name in names}
        layout["long"] = _split([self.long]) if self.long else None
        return Inputs([responses, *others], layout, codes, self.key, self.q_sheet)


@dataclass(frozen=True)
class Screening:
    """Which persons and answers cleaning sets aside from the fit. None is the default."""

    min_answered: Annotated[
        float | None, option("SHARE", "Least share of a person's items answered; 0.5 by default.")
    ] = None
    times: Times = None
    min_time: Annotated[
        float | None, option("TIME", "Least mean time for an answer, in the unit of --times.")
    ] = None
    trailing_zeros: Annotated[
        int | None, option("N", "Take a last run of N or more zeros as not reached.")
    ] = None

    def keywords(self) -> dict[str, Any]:
        return given(**vars(self))


@dataclass(frozen=True)
class Weighting:
    """How much each person counts."""

    weight: Annotated[str | None, option("COLUMN", "Sampling weights, on any scale.")] = None
    count: Annotated[str | None, option("COLUMN", "How many persons each row stands for.")] = None
    persons: Annotated[
        Path | None, option("FILE", "A table by ID, for such columns that the responses lack.")
    ] = None

    def keywords(self, **columns: Any) -> dict[str, Any]:
        """For `Inputs.read`, with the command's other `columns` that describe persons."""
        if self.weight and self.count:
            raise InputError("Give --weight or --count, not both.")
        named = given(sample_weight=self.weight or self.count, **columns)
        if self.persons and not named:
            raise InputError("--persons needs a column to take from it, as with --weight COLUMN.")
        return named | given(persons=self.persons, weight_kind="counts" if self.count else None)


@dataclass(frozen=True)
class Following:
    """The occasions on which the same persons were tested."""

    occasion: Annotated[
        str | None,
        option(
            "COLUMN",
            "Follow growth: an ID has a row for each of these occasions. Or 'headings', if they "
            "stand side by side, as Q1_pre and Q1_post.",
        ),
    ] = None
    occasion_order: Annotated[
        list[str] | None,
        option("FIRST,SECOND", "The order of time; repeat the option for labels with commas."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        order = self.occasion_order or []
        return given(occasions=self.occasion, occasion_order=order if order[1:] else _split(order))


@dataclass(frozen=True)
class Model:
    """The model to fit. None leaves an option the estimator's default."""

    model: Annotated[
        list[str] | None,
        option(
            "[ITEM=]NAME",
            "gdina, lcdm, dina, dino, acdm, llm, rrum, or auto, bic or wald to choose by item; "
            "repeat with ITEM= for single items. Or partial-mastery, nida, polytomous, ms-dina, "
            "mix-dina. best chooses between gdina and partial-mastery, and is the default of qml "
            "analyze.",
            "--model",
            "--item-model",
        ),
    ] = None
    structure: Annotated[
        str | None,
        option("NAME", "saturated, independent, higher_order[_1pl|_rasch] or uniform; by size."),
    ] = None
    prerequisite: Annotated[
        list[str] | None, option("FIRST,THEN", "Attributes in the order of mastery; repeatable.")
    ] = None
    monotone: Annotated[
        bool | None, typer.Option("--monotone", help="More mastery may never lower a probability.")
    ] = None
    prior: Annotated[
        tuple[float, float] | None, option("A B", "Beta prior on guesses and slips, such as 2 2.")
    ] = None
    gaps: Annotated[
        str | None, option("RULE", "Whether skips are evidence: auto, ignore or informative.")
    ] = None
    diagnosis: Annotated[
        str | None, option("RULE", "Average over the parameters: auto, posterior or plug_in.")
    ] = None
    mastery_level: Annotated[
        float | None, option("LEVEL", "partial-mastery: the level, 0 to 1, that counts as mastery.")
    ] = None
    form: Annotated[str | None, option("NAME", "polytomous: sequential or cumulative.")] = None
    max_score: MaxScore = None
    strategy: Annotated[
        list[Path] | None, option("FILE", "ms-dina, mix-dina: a further strategy's Q-matrix.")
    ] = None
    tie_common_items: Annotated[
        bool | None,
        typer.Option("--tie-common-items", help="mix-dina: tie items that strategies share."),
    ] = None
    estimation: Annotated[str | None, option("NAME", "nida, mix-dina: em or mcmc.")] = None
    n_chains: Annotated[int | None, option("N", "mcmc: the number of chains.")] = None
    chain_length: Annotated[int | None, option("N", "mcmc: iterations of each chain.")] = None
    burn_in: Annotated[int | None, option("N", "mcmc: iterations to drop from each.")] = None
    prior_ceiling: Annotated[float | None, option("P", "mcmc: the highest guess or slip.")] = None
    n_init: Annotated[int | None, option("N", "Run exactly so many starts.")] = None
    tol: Annotated[float | None, option("CHANGE", "Stop when EM's steps are this small.")] = None
    max_iter: Annotated[int | None, option("N", "The most EM steps from one start.")] = None

    @property
    def files(self) -> list[Path]:
        return self.strategy or []

    def keywords(self, estimation_flag: str = "--estimation") -> dict[str, Any]:
        """For `Inputs.read`, once the options are seen to go together.

        They hold a model only if the options name one, since each command has its own default.
        """
        if not (chosen := given(**vars(self))):
            return {}
        from qml.analysis.model_choice import (
            BEST,
            OTHER_MODELS,
            as_estimator,
            model_name,
            narrow_choice,
        )

        parts = [value.rpartition("=") for value in chosen.pop("model", ())]
        whole = [model_name(name, "--model") for _, sign, name in parts if not sign]
        if len(whole) > 1:
            raise InputError(f"Give one --model for the whole test; got {', '.join(whole)}.")
        name, _ = narrow_choice(whole[0] if whole else BEST, chosen)
        keywords: dict[str, Any] = {"model": whole[0]} if whole else {}
        if name in OTHER_MODELS:  # also where --mastery-level alone asks for it
            keywords["model"] = name
        if by_item := [(item, model) for item, sign, model in parts if sign]:
            if name in OTHER_MODELS:
                raise InputError(f"--model {name} cannot be mixed with other models by item.")
            if len(dict(by_item)) < len(by_item):
                raise InputError("--model names an item more than once.")
            keywords["item_model"] = dict(by_item)
        if chains := [_split([chain]) for chain in chosen.pop("prerequisite", ())]:
            if chosen.get("structure", "saturated") != "saturated":
                raise InputError("--prerequisite sets the structure; leave out --structure.")
            if min(map(len, chains)) < 2:
                raise InputError("--prerequisite takes two or more attributes, such as A1,A2.")
            chosen["structure"] = [pair for chain in chains for pair in pairwise(chain)]
        known = {*as_estimator(name).get_params(), *["strategy"] * (name in _WITH_STRATEGIES)}
        for setting, value in chosen.items():
            flag = estimation_flag if setting == "estimation" else f"--{setting.replace('_', '-')}"
            keyword = setting.replace("gaps", "missing")  # --missing declares codes
            if keyword.replace("estimation", "method") not in known:
                raise InputError(f"{flag} does not apply to --model {name}.")
            if setting in _CHAIN_SETTINGS and self.estimation != "mcmc":
                raise InputError(f"{flag} needs {estimation_flag} mcmc.")
            keywords[keyword] = value
        if name in _WITH_STRATEGIES and not self.strategy:
            raise InputError(f"--model {name} needs a second Q-matrix: add --strategy FILE.")
        return keywords


Encoder = Annotated[
    str | None, option("MODEL", "Read the wording with this sentence-embedding model or folder.")
]


@dataclass(frozen=True)
class Revising:
    """How the Q-matrix is to be revised."""

    method: Annotated[str, typer.Option(metavar="NAME", help=METHOD_HELP)] = "forest"
    locked: Annotated[Path | None, option("FILE", "Items by attributes: 1 or x is kept.")] = None
    encoder: Encoder = None
    support: Annotated[
        bool, typer.Option("--support", help="Simulate whether these data can support a revision.")
    ] = False

    @property
    def files(self) -> list[Path | None]:
        return [self.locked, Path(self.method) if Path(self.method).is_file() else None]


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


def given(**values: Any) -> dict[str, Any]:
    """The options that were given, so that the others take the library's defaults."""
    return {name: value for name, value in values.items() if value not in (None, [])}


def _split(values: Codes) -> list[str]:
    return [part.strip() for value in values or () for part in value.replace("，", ",").split(",")]
