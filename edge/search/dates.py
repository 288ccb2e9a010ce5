"""Reading dates in a query, such as "12 feb 2025", "winter 2025" and "last year"."""

import re
from calendar import monthrange
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

# Each month in English, German, French, Spanish, Italian, Dutch and Czech, without accents.
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio januari leden",
    "february februar fevrier febrero febbraio februari unor",
    "march marz mars marzo maart brezen",
    "april avril abril aprile duben",
    "may mai mayo maggio mei kveten",
    "june juni juin junio giugno cerven",
    "july juli juillet julio luglio cervenec",
    "august aout agosto augustus srpen",
    "september septembre septiembre settembre zari",
    "october oktober octobre octubre ottobre rijen",
    "november novembre noviembre listopad",
    "december dezember decembre diciembre dicembre prosinec",
)
_FULL_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_MONTHS = _FULL_MONTHS | {names[:3]: at for at, names in enumerate(_MONTH_NAMES, 1)} | {"sept": 9, "okt": 10, "dez": 12}
_ALSO_WORDS = ("march", "mars", "may", "mai", "mayo", "mei", "leden", "julio", "augustus")
# Each season by its first month in the north.
_SEASON_NAMES = {
    3: "spring fruhling fruhjahr printemps primavera lente jaro",
    6: "summer sommer ete verano estate zomer leto",
    9: "autumn fall herbst automne otono autunno herfst podzim",
    12: "winter hiver invierno inverno zima",
}
_SEASONS = {name: month for month, names in _SEASON_NAMES.items() for name in names.split()}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_IN_ENGLISH = {
    **dict.fromkeys(
        ("letztes jahr", "letzten jahr", "l annee derniere", "el ano pasado", "vorig jaar", "loni"), "last year"
    ),
    **dict.fromkeys(("dieses jahr", "cette annee", "este ano", "dit jaar", "letos"), "this year"),
    **dict.fromkeys(("letzte woche", "la semaine derniere", "la semana pasada", "vorige week"), "last week"),
    **dict.fromkeys(("letzten monat", "le mois dernier", "el mes pasado", "vorige maand"), "last month"),
    **dict.fromkeys(("letzten sommer", "l ete dernier", "el verano pasado"), "last summer"),
    **dict.fromkeys(("letzten winter", "l hiver dernier", "el invierno pasado"), "last winter"),
    **dict.fromkeys(("gestern", "ayer", "gisteren", "vcera"), "yesterday"),
    **dict.fromkeys(("heute", "aujourd hui", "hoy", "vandaag", "dnes"), "today"),
}
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10}
MAX_WORDS = 6

_YEAR, _DAY = r"(?P<year>(?:18|19|20)\d\d)", r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_MONTH, _SEASON = f"(?P<month>{'|'.join(_MONTHS)})", f"(?P<season>{'|'.join(_SEASONS)})"
_OF, _UNIT = "(?: of| de)?", "(?P<unit>day|weekend|week|month|year)"

Span = tuple[date, date]  # its first day and its last


class Dates(NamedTuple):
    """The days that some words of a query mean. All of the conditions that it has must hold."""

    said: str  # in a form that leaves no doubt
    spans: Sequence[Span] = ()  # any of them
    southern_span: Span | None = None  # in their place, for a season south of the equator
    months: Sequence[int] = ()  # of any year
    day: int | None = None  # of the month
    weekday: int | None = None  # 0 is Monday
    is_certain: bool = True  # or else the words may mean something other than a date, as "may" and "spring" do

    @property
    def grain(self) -> tuple[bool, bool]:
        """Two dates of one grain, as in "2023 2024", mean either. "june" and "sunday" mean both."""
        return bool(self.spans), bool(self.months)


def _months_from(year: int, month: int, count: int = 1) -> Span:
    (first_year, first), (last_year, last) = (divmod(12 * year + month - 1 + offset, 12) for offset in (0, count - 1))
    return date(first_year, first + 1, 1), date(last_year, last + 1, monthrange(last_year, last + 1)[1])


def _worded(span: Span) -> str:
    first, last = span
    if (first.month, first.day, last.month, last.day) == (1, 1, 12, 31):
        ends = str(first.year), str(last.year)
    elif first.day == 1 and last.day == monthrange(last.year, last.month)[1]:
        ends = f"{first:%B %Y}", f"{last:%B %Y}"
    else:
        ends = f"{first.day} {first:%B %Y}", f"{last.day} {last:%B %Y}"
    return " to ".join(dict.fromkeys(ends))


def _of_spans(*spans: Span) -> Dates:
    return Dates(" or ".join(map(_worded, spans)), spans)


def _season(first_month: int, year: int) -> Dates:
    """A season that runs over New Year belongs to the year in which it ends."""
    north, south = (_months_from(year - (month == 12), month, 3) for month in (first_month, (first_month + 5) % 12 + 1))
    return Dates(_worded(north), [north], south)


def _calendar_date(found: re.Match[str], _: date) -> Dates:
    year, month, day = (found.groupdict().get(name) for name in ("year", "month", "day"))
    number = month and int(_MONTHS.get(month, month))
    if not year:
        example = date(2000, int(number or 1), int(day or 1))  # a leap year
        said = f"{example.day} {example:%B}" if day else f"{example:%B}"
        is_certain = bool(day) or (month in _FULL_MONTHS and month not in _ALSO_WORDS)
        return Dates(
            f"{said} of any year", months=[example.month], day=example.day if day else None, is_certain=is_certain
        )
    first = date(int(year), int(number or 1), int(day or 1))
    return _of_spans((first, first) if day else _months_from(first.year, first.month, 1 if number else 12))


def _in_figures(found: re.Match[str], _: date) -> Dates:
    """Read 3/4/2025 both ways round, since the owner's habit is not known."""
    days = set()
    for month, day in ((found[1], found[2]), (found[2], found[1])):
        with suppress(ValueError):
            days.add(date(int(found["year"]), int(month), int(day)))
    if not days:
        raise ValueError("no such day")
    return _of_spans(*((day, day) for day in sorted(days)))


def _units_ago(unit: str, count: int, today: date) -> Dates:
    if unit in ("year", "month"):
        return _of_spans(
            _months_from(today.year - count, 1, 12) if unit == "year" else _months_from(today.year, today.month - count)
        )
    monday = today - timedelta(today.weekday() + 7 * count)
    first, days = {"day": (today - timedelta(count), 1), "week": (monday, 7), "weekend": (monday + timedelta(5), 2)}[
        unit
    ]
    return _of_spans((first, first + timedelta(days - 1)))


def _latest(found: re.Match[str], today: date) -> Dates:
    """Read "last summer" as the latest that is over, and "this summer" as the nearest."""
    names = found.groupdict()
    years = range(today.year + 1, today.year - 3, -1)
    each_year = [
        _season(_SEASONS[names["season"]], year)
        if names["season"]
        else _of_spans(_months_from(year, _MONTHS[names["month"]]))
        for year in years
    ]
    return next(
        each for each in each_year if (each.spans[0][1] < today if found[1] == "last" else each.spans[0][0] <= today)
    )


def _any_season(found: re.Match[str], _: date) -> Dates:
    months = [(_SEASONS[found[0]] + offset - 1) % 12 + 1 for offset in range(3)]
    return Dates(f"{found[0]} of any year", months=months, is_certain=False)


_FORMS: dict[str, Callable[[re.Match[str], date], Dates]] = {
    rf"{_YEAR}(?:[- ](?P<month>\d\d)(?:[- ](?P<day>\d\d))?)?": _calendar_date,
    rf"(?:{_DAY}{_OF} )?{_MONTH}(?:{_OF} {_YEAR})?": _calendar_date,
    rf"{_MONTH} (?:the )?{_DAY}(?: {_YEAR})?": _calendar_date,
    rf"{_YEAR} {_MONTH}(?: {_DAY})?": _calendar_date,
    rf"{_YEAR}年(?:(?P<month>\d\d?)月(?:(?P<day>\d\d?)日)?)?": _calendar_date,
    rf"(\d\d?) (\d\d?) {_YEAR}": _in_figures,
    rf"{_SEASON}{_OF} {_YEAR}": lambda found, _: _season(_SEASONS[found["season"]], int(found["year"])),
    rf"{_YEAR} {_SEASON}": lambda found, _: _season(_SEASONS[found["season"]], int(found["year"])),
    rf"winter {_YEAR}[- ](?:\d\d)?\d\d": lambda found, _: _season(12, int(found["year"]) + 1),
    _SEASON: _any_season,
    rf"{_YEAR}-(?P<last>(?:18|19|20)\d\d)": lambda found, _: _of_spans(
        (date(int(found["year"]), 1, 1), date(int(found["last"]), 12, 31))
    ),
    r"((?:18|19|20)\d0)s": lambda found, _: _of_spans(_months_from(int(found[1]), 1, 120)),
    "|".join(_WEEKDAYS): lambda found, _: Dates(f"{found[0].capitalize()}s", weekday=_WEEKDAYS.index(found[0])),
    "today|yesterday": lambda found, today: _units_ago("day", found[0] == "yesterday", today),
    rf"(this|last) {_UNIT}": lambda found, today: _units_ago(found["unit"], found[1] == "last", today),
    rf"(\d\d?|{'|'.join(_COUNTS)}) {_UNIT}s? ago": lambda found, today: _units_ago(
        found["unit"], int(_COUNTS.get(found[1], found[1])), today
    ),
    rf"(this|last) (?:{_SEASON}|{_MONTH})": _latest,
    rf"last ({'|'.join(_WEEKDAYS)})": lambda found, today: _units_ago(
        "day", (today.weekday() - _WEEKDAYS.index(found[1]) - 1) % 7 + 1, today
    ),
}


def _one_date(phrase: str, today: date) -> Dates | None:
    for pattern, read in _FORMS.items():
        if found := re.fullmatch(pattern, _IN_ENGLISH.get(phrase, phrase), re.ASCII):
            with suppress(ValueError):  # such as 31 February
                return read(found, today)
    return None


def dates_in(phrase: str, today: date) -> Dates | None:
    """Read a phrase of plain words as a date or a range of dates, if all of it is one."""
    if found := re.fullmatch("(before|after|since|until) (.+)", phrase):
        if (edge := _one_date(found[2], today)) and edge.spans:
            (first, last), day = edge.spans[0], timedelta(1)
            spans = {"before": (date.min, first - day), "after": (last + day, date.max)}
            spans |= {"since": (first, date.max), "until": (date.min, last)}
            return Dates(f"{found[1]} {edge.said}", [spans[found[1]]])
    elif found := re.fullmatch("between (.+) and (.+)", phrase) or re.fullmatch("(.+) (?:to|until|bis) (.+)", phrase):
        start, end = _one_date(found[1], today), _one_date(found[2], today)
        if start and end and start.spans and end.spans:
            return _of_spans((start.spans[0][0], end.spans[0][1]))
    return _one_date(phrase, today)
