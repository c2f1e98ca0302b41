"""The files that a command reads, and the single tables that it writes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from qml.analysis.design import clean_again
from qml.analysis.record import Origin, noting_warnings
from qml.data.codes import Coding
from qml.data.headings import is_heading
from qml.data.names import listing, name_keys
from qml.data.tags import log_merged_tags
from qml.errors import InputError
from qml.files import FilePath, check_outputs
from qml.folder import write_file
from qml.io.formats import Source
from qml.io.full_marks import find_max_scores
from qml.io.item_files import counted_from_one, item_source, read_item_table, read_key, upright
from qml.io.logged_answers import LoggedAnswers, has_sittings, logged_answers
from qml.io.long_tables import UNDESCRIBED, Described, long_columns
from qml.io.reading import read_locked, read_q_matrix, read_responses
from qml.io.response_files import OpenedFile, open_responses, read_recorded
from qml.io.writing import check_table_path, print_table, write_table
from qml.parallel import working

if TYPE_CHECKING:  # scikit-learn is imported after reading, so that a bad file is refused quickly
    from qml.cleaning.cleaned import Cleaned
    from qml.cleaning.cleaner import Cleaner

_LABELS = "groups", "clusters", "occasions"


class Inputs:
    """A command's input files.

    Parameters
    ----------
    paths : every file that will be read, the responses first
    layout, codes : keywords of `qml.read_responses`
    key, q_sheet : the answer key's file, and the Q-matrix's worksheet
    """

    def __init__(
        self,
        paths: Iterable[FilePath | None],
        layout: dict[str, Any],
        codes: dict[str, Any],
        key: Path | None,
        q_sheet: str | None,
    ) -> None:
        self.paths: list[FilePath] = [path for path in (*paths, key) if path]
        self._source, self._codes, self._key = Source(self.paths[0], **layout), codes, key
        self._q_options = {"sheet": q_sheet, "encoding": layout["encoding"]}
        names = [Path(path).name for path in self.paths]
        self._origin = Origin(self.paths, {"inputs": names, "layout": layout})
        self._opened: OpenedFile | None = None

    def check_outputs(self, tables: Sequence[Path | None], *others: Path | None) -> None:
        """Refuse, before the work, names that cannot be written or that belong to an input."""
        check_outputs([*tables, *others], self.paths)
        for path in tables:
            check_table_path(path)

    def read(
        self,
        q: Path,
        strategy: Sequence[Path] = (),
        times: Path | None = None,
        persons: Path | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """The responses and the Q-matrix, with the `options`, as keywords of a `Job`."""
        with self._noting():
            labels = [options[key] for key in _LABELS if key in options]
            weights = [options["sample_weight"]] if "sample_weight" in options else []
            named = Described(labels + weights, labels, options.get("occasions"))
            X, codes = self.responses(lambda codes: Coding(**codes), named)
            by_step = options.get("model") == "polytomous" or "max_score" in options
            options["q"] = self._any_q(q, strategy, by_step)
            if "max_score" in options:
                sources = item_source(q, **self._q_options), self._source
                X, options["q"], options["max_score"] = find_max_scores(
                    options["max_score"], X, options["q"], sources
                )
            X = self._with_persons(X, persons, named) if persons else X
            options["times"] = times and read_responses(times)
        return {"X": X, "origin": self._origin, **codes, **options}

    def practice(
        self, q: Path, for_tests: Sequence[str], max_score: str | None = None
    ) -> dict[str, Any] | None:
        """If the responses are a log to track, the keywords of `analyze_practice`.

        `for_tests` are the options given that need one answer to each item.
        """
        answers, codes = self._logged(lambda codes: codes)
        if answers is None:
            return None
        from qml.analysis.practice import find_practice
        from qml.analysis.tracking import warn_of_learning

        with self._noting():
            items = pd.Index(answers.table[answers.headings[1]].cat.categories)
            table = read_item_table(q, **self._q_options, items=items)
            table = counted_from_one(upright(table, q, None, items), items)
            if max_score is not None:
                sources = [item_source(q, **self._q_options)]
                with suppress(InputError):  # a test may have them among its responses
                    _, table, max_score = find_max_scores(max_score, pd.DataFrame(), table, sources)
            if (practice := find_practice(answers, table, max_score)) is None:
                return None
            if for_tests and practice.is_large:
                raise InputError(
                    f"{for_tests[0]} is for tests, and this log has too many items or skills to be "
                    "taken as one. Without that option, it is followed as practice."
                )
            if for_tests:
                if practice.learning[1]:
                    warn_of_learning(for_tests[0])
                return None
            log_merged_tags(table, self._origin.log)
        self._opened = None
        return {"practice": practice, "codes": codes, "origin": self._origin}

    def follow(self, tracker: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Diagnose another log with a tracker: the table of mastery, and the cleaning log."""
        from qml.analysis.tracking import diagnose_practice, with_own_codes

        answers, _ = self._logged(partial(with_own_codes, tracker), sittings=True)
        mastery, log = diagnose_practice(tracker, answers)
        return mastery, self._origin.log.after(log)

    def warn_of_learning(self, cleaner: "Cleaner") -> None:
        """If a model for tests is about to diagnose a log that shows learning."""
        answers, _ = self._logged(lambda codes: _codes_of(cleaner.with_codes(**codes), codes))
        if answers is not None:
            from qml.analysis.practice import find_practice
            from qml.analysis.tracking import warn_of_learning

            practice = find_practice(answers, cleaner.q_, cleaner.max_score)
            if practice and practice.learning[1]:
                warn_of_learning("this model, which was fitted to a test,")

    def _logged(
        self, complete: Callable[[dict[str, Any]], dict[str, Any]], sittings: bool = False
    ) -> tuple[LoggedAnswers | None, dict[str, Any]]:
        """The lines of a long file, unless one attempt is to count; and their `complete` codes."""
        with self._origin.log.taking_notes(), working("Reading"):
            key = read_key(self._key, encoding=self._source.encoding) if self._key else None
            coding = Coding(**(codes := complete(self._codes | {"key": key})))
            self._opened = open_responses(self._source, coding)
        (raw, ids, columns), *others = self._opened.tables.values()
        if sittings and not columns:  # with one line for each person, a log looks like a test
            with suppress(InputError):
                columns = long_columns(raw.filled(), True, ids, self._source.path)
        if others or not columns or self._source.attempt:
            return None, codes
        if not sittings and has_sittings(raw.filled(), columns):
            return None, codes
        return logged_answers(raw.filled(), columns).decoded(coding), codes

    def replay(
        self, cleaner: "Cleaner", times: Path | None, occasion: str | None = None
    ) -> "Cleaned":
        """Read the responses of another cohort, and clean them as the first were."""
        named = Described.by_occasion(occasion)
        X, codes = self.responses(lambda codes: cleaner.with_codes(**codes).coding(), named)
        cleaner = cleaner.with_codes(**codes)
        cleaned = clean_again(cleaner, X, times and read_responses(times), occasion)
        return replace(cleaned, log=self._origin.log.after(cleaned.log))

    def q_matrix(self, path: Path | None) -> pd.DataFrame | None:
        """A Q-matrix for the responses that were read, such as a second rater's."""
        if path is None:
            return None
        with self._noting():
            q = read_q_matrix(path, **self._q_options, items=self._items)
        return counted_from_one(q, self._items)

    def locks(self, path: Path | None) -> pd.DataFrame | None:
        """The entries that revision must keep."""
        with self._noting():
            return read_locked(path, encoding=self._source.encoding) if path else None

    def responses(
        self, coding: Callable[[dict[str, Any]], Coding], named: Described = UNDESCRIBED
    ) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The responses as recorded, and the codes with the key, by default the file's own."""
        with self._origin.log.taking_notes(), working("Reading"):
            key = read_key(self._key, encoding=self._source.encoding) if self._key else None
            codes = coding(self._codes | {"key": key})
            found = read_recorded(self._source, codes, named, self._opened)
        self._items, self._opened = found.table.columns, None
        return found.table, self._codes | {"key": key or found.key}

    @contextmanager
    def _noting(self) -> Iterator[None]:
        with noting_warnings(self._origin.warnings), self._origin.log.taking_notes():
            yield

    def _with_persons(self, X: pd.DataFrame, path: Path, named: Described) -> pd.DataFrame:
        """X with the named columns that it lacks, from a table with a row for each person."""
        source = Source(path, encoding=self._source.encoding, long=False, is_companion=True)
        table = read_recorded(source, Coding(), named).table
        keys = pd.Index(name_keys(table.columns))
        wanted = keys.isin(name_keys(pd.Index(named.headings))) & ~keys.isin(name_keys(X.columns))
        ids = pd.Index(name_keys(table.index))
        if not ids.is_unique:
            raise InputError(
                f"{path} has several rows for {listing(table.index[ids.duplicated()])}."
            )
        if isinstance(table.index, pd.RangeIndex) and len(table) != len(X):
            raise InputError(f"{path} has no IDs, and {len(table):,} rows for {len(X):,} persons.")
        if isinstance(table.index, pd.RangeIndex) != isinstance(X.index, pd.RangeIndex):
            raise InputError(f"{path} is matched to the responses by ID, so both need the IDs.")
        if ((rows := ids.get_indexer(pd.Index(name_keys(X.index)))) < 0).any():
            raise InputError(f"{path} has no row for person {listing(X.index[rows < 0].unique())}.")
        return pd.concat([X, table.loc[:, wanted].iloc[rows].set_axis(X.index)], axis=1)

    def _any_q(self, path: Path, strategy: Sequence[Path], by_step: bool) -> Any:
        def read(path: Path) -> pd.DataFrame:
            table = read_item_table(path, **self._q_options, items=self._items)
            return counted_from_one(upright(table, path, None, self._items), self._items)

        if strategy:
            return list(map(read, [path, *strategy]))
        for heading in (table := read(path)):
            if is_heading(heading, "step") and (by_step or table.index.has_duplicates):
                return table.set_index(heading, append=True)
        log_merged_tags(table, self._origin.log)
        return self.q_matrix(path)


def _codes_of(cleaner: "Cleaner", names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(cleaner, name) for name in names}


def put_table(table: pd.DataFrame, path: Path | None, replace_unknown: bool = True) -> None:
    """Write a table as `write_file` does or, without a path, to standard output."""
    if path is None:
        print_table(table)
    else:
        write_file(path, partial(write_table, table), replace_unknown)
