"""The ways people spell one calendar date."""

import datetime
import re
import unicodedata
from typing import NamedTuple

# English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz maerz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in (3, 4, len(name))
    if name[:length] != "jui"
}
_FILLER = re.compile(
    r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b|(?<=\d)(?:st|nd|rd|th)\b|\b(?:de|of)\b"
)
_YEAR_THEN_PART = re.compile(r"(?P<year>\d{4})[-/:. ]*(?P<part>qtr|[qmwh]) ?(?P<number>\d\d?)")
_PART_THEN_YEAR = re.compile(r"(?P<part>qtr|[qwh]) ?(?P<number>\d\d?)[-/:.,' ]+(?P<year>\d{4}|\d\d)")
_NUMBER_FIRST = re.compile(r"(?P<number>[1-4]) ?(?P<part>q)[-/ ]?(?P<year>\d{4}|\d\d)")
# Fields are day, month and year, in the order in which they are written.
ORDERS = ("dmy", "mdy", "ymd")


class WrittenDate(NamedTuple):
    """A date as it was written. `lacks_century` says that the year had two digits."""

    year: int
    month: int
    day: int
    lacks_century: bool


def month_number(text: str) -> int | None:
    """1 to 12 for the name of a month or its abbreviation."""
    return _MONTHS.get(_plain(text).rstrip("."))


def read_date(text: str, order: str) -> WrittenDate | None:
    """The date, or the first day of the month, quarter or week. `order` settles what the text leaves open."""
    try:
        return _read_date(_plain(text), order)
    except (ValueError, OverflowError):
        return None


def _plain(text: str) -> str:
    text = text.strip().casefold()
    return text if text.isascii() else re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


def _date(year: str, month: int, day: int = 1) -> WrittenDate:
    """Raises ValueError where there is no such date."""
    if len(year) not in (2, 4):
        raise ValueError(year)
    lacks_century = len(year) == 2
    datetime.date(int(year) + 2000 * lacks_century, month, day)
    return WrittenDate(int(year), month, day, lacks_century)


def _read_date(text: str, order: str) -> WrittenDate | None:
    if (
        match := _YEAR_THEN_PART.fullmatch(text)
        or _PART_THEN_YEAR.fullmatch(text)
        or _NUMBER_FIRST.fullmatch(text)
    ):
        number = int(match["number"])
        if match["part"] == "w":
            if len(match["year"]) == 2:  # the day on which a week starts depends on the century
                return None
            monday = datetime.date.fromisocalendar(int(match["year"]), number, 1)
            return _date(str(monday.year), monday.month, monday.day)
        months_in_part = {"m": 1, "q": 3, "h": 6}[match["part"][0]]
        return _date(match["year"], months_in_part * (number - 1) + 1)
    if re.fullmatch(r"\d{8}", text):
        return _date(text[:4], int(text[4:6]), int(text[6:]))
    fields = re.findall(r"[0-9]+|[^-/.,'\s0-9年月日]+", _FILLER.sub(" ", text))
    numbers = [field for field in fields if field.isdecimal()]
    words = [field for field in fields if not field.isdecimal()]
    if len(words) > 1 or len(fields) not in (2, 3):
        return None
    if words:
        month = _MONTHS.get(words[0])
        if month is None:
            return None
        if len(numbers) == 1:
            return _date(numbers[0], month)
        year_text, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
        return _date(year_text, month, int(day))
    if len(numbers) == 2:
        year_text, month_text = numbers if len(numbers[0]) == 4 else numbers[::-1]
        known = len(year_text) == 4 and len(month_text) <= 2
        return _date(year_text, int(month_text)) if known else None
    parts = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
    return _date(parts["y"], int(parts["m"]), int(parts["d"]))
