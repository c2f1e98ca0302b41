"""The order of time among the labels of occasions: as it was given, or where it is beyond doubt."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from qml.arrays import Floats, Integers
from qml.data.names import listing, name_key, name_keys
from qml.errors import InputError

_STAGES = (
    r"pre\W?(test)?|before|baseline|前测?",
    r"mid\W?(test|line)?|中测",
    r"post\W?(test)?|after|endline|后测?",
    r"follow\W?up|delayed|retention|延迟后?测?|追踪测?",
)
_COUNTED = re.compile(r"(?:t|time|w|wave|test|round|occasion|session|第)?[\W_]*?(\d+)[次轮]?")
# A number of one of these starts afresh each year, so that month 9 may come before month 1.
_CALENDAR = re.compile(r"date|month|week|term|semester|quarter|日期|月|周|学期|季")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_DATE_FORMATS = (
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%y %m %d", "%d %m %y", "%m %d %y", "%Y %m", "%m %Y"),
    *("%d %b %Y", "%d %b %y", "%b %d %Y", "%Y %b %d", "%b %Y", "%Y %b"),
)
_TIME_OF_DAY = r"(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?"
_NO_PART_OF_DATE = re.compile(
    r"t?\d+:\d\d.*|[年月日]|[上下]午|(?<=\d)(st|nd|rd|th)\b|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*"
)
DAY = 86_400  # seconds


def order_of_time(labels: pd.Index, given: Sequence[Any] | None, heading: str = "") -> Integers:
    """The positions of the labels, from the first occasion to the last.

    Parameters
    ----------
    labels : Index
    given : list or None
        The user's own order. Without it, every way to read the labels must give the same order.
    heading : str
        That of their column, which may say that numbers are months.
    """
    keys = name_keys(labels)
    if given is not None:
        wanted = [name_key(label) for label in ([given] if isinstance(given, str) else given)]
        if sorted(wanted) != sorted(keys):
            raise InputError(
                f"--occasion-order (occasion_order=) must name each of {listing(labels, 20)} "
                f"once; got {listing(wanted, 20)}."
            )
        return np.array([keys.index(key) for key in wanted])
    readings = [pd.Series(moments) for moments in _readings(keys, heading)]
    complete = [moments for moments in readings if moments.notna().all() and moments.is_unique]
    orders = {tuple(moments.argsort()) for moments in complete}
    if len(orders) != 1:
        raise InputError(
            f"The labels {listing(labels, 20)} do not say for certain which occasion came first. "
            "List them from first to last, with --occasion-order FIRST,SECOND (occasion_order=)."
        )
    return np.array(orders.pop())


def timestamp_ranks(texts: list[str]) -> Floats:
    """Each timestamp's rank; NaN if it matters whether the day or the month is written first."""
    readings = timestamp_readings(pd.Series(texts))
    return (
        pd.Series(readings[0] if same_order(readings) else [np.nan] * len(texts)).rank().to_numpy()
    )


def timestamp_readings(texts: pd.Series) -> list[Floats]:
    """Seconds since 1970, under each likely way to read all the texts; the shortest span first."""
    if _YEAR.match(texts.iloc[0]):  # after a year, the month always comes first
        moments = pd.to_datetime(texts, errors="coerce", format="ISO8601", utc=True)
        if moments.notna().all():
            return [(moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()]
    codes, days = pd.factorize(texts.str.replace(r"T?\d+:\d\d.*", "", regex=True))
    dates = [_date_parts(name_key(day)) for day in days]
    parsed = (pd.to_datetime(dates, errors="coerce", format=layout) for layout in _DATE_FORMATS)
    readings = {tuple(at.as_unit("s").astype(np.int64)) for at in parsed if at.notna().all()}
    if not readings:
        return []
    # To take the day for a year of two digits would spread a month over decades.
    longest = min(map(np.ptp, readings)) + 365 * DAY
    likely = sorted((np.ptp(at), at) for at in readings if np.ptp(at) < longest)
    seconds = np.nan_to_num(times_of_day(texts))
    return [np.array(at)[codes] + seconds for _, at in likely]


def times_of_day(texts: pd.Series) -> Floats:
    """Seconds since midnight, on a clock of 12 or 24 hours; NaN for a text that has none."""
    hours, minutes, seconds = texts.str.extract(_TIME_OF_DAY).to_numpy(float).T
    is_early, is_late = (
        texts.str.contains(at) for at in (r"(?i)a\.?m\b|上午", r"(?i)p\.?m\b|下午")
    )
    hours = np.where(is_early | is_late, hours % 12 + 12 * is_late, hours)
    return 3600 * hours + 60 * minutes + np.nan_to_num(seconds)


def same_order(readings: list[Floats]) -> bool:
    """Whether there is a reading, and every other puts the moments in its order."""
    return len({moments.argsort(kind="stable").tobytes() for moments in readings}) == 1


def stage(label: str) -> int | None:
    """0 for a pre-test, 1 for a test midway, 2 for a post-test and 3 for a follow-up."""
    words = name_key(label).replace("_", " ")
    return next((index for index, kind in enumerate(_STAGES) if re.fullmatch(kind, words)), None)


def _readings(keys: list[str], heading: str) -> Iterator[Any]:
    """The moment of each label under each way to read it, and a null where that way fails."""
    yield list(map(stage, keys))
    numbers = [int(found[1]) if (found := _COUNTED.fullmatch(key)) else None for key in keys]
    is_unbroken = (np.diff(np.sort(np.array(numbers, float))) == 1).all()
    if is_unbroken or not _CALENDAR.search(name_key(heading)):
        yield numbers
    yield [years[0] if len(years := _YEAR.findall(key)) == 1 else None for key in keys]
    yield pd.to_datetime([key.upper() for key in keys], errors="coerce", format="ISO8601", utc=True)
    dates = list(map(_date_parts, keys))
    for layout in _DATE_FORMATS:
        yield pd.to_datetime(dates, errors="coerce", format=layout)


def _date_parts(key: str) -> str:
    """A date's numbers and the first three letters of its month, without the time of day."""
    date = _NO_PART_OF_DATE.sub(" ", key)
    return " ".join(
        part[:3] if part.isalpha() else part for part in re.findall(r"\d+|[^\W\d_]+", date)
    )
