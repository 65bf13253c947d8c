"""What the text of one cell means: a number, a missing value or a word."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

_SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#null!", "#name?"}
MISSING = frozenset({"", "na", "n/a", "<na>", "nan", "null", "?", r"\n", *_SPREADSHEET_ERRORS})
# These can name a class or a category, but among numbers they can only mean that there is none.
NO_NUMBER = MISSING | {"none", "nil", "missing", "unknown", "n.a.", "-", "--", "---", "–", "—", ".", ".."}


def _written(point: str, groups: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{groups} '’]\d{{3}})+|\d*)"
    return re.compile(rf"(?=[-+]?[{point}]?\d)([-+]?{whole})(?:[{point}](\d*))?(e[-+]?\d+)?")


# A number under each decimal mark. "1,234" and "1.234" fit both.
_NUMBER = {".": _written(".", ","), ",": _written(",", ".")}
CURRENCIES = "$€£¥"
_ORNAMENTS = str.maketrans({"−": "-"} | dict.fromkeys(CURRENCIES))
_ACCOUNTING = re.compile(r"\((.+)\)|(.+\d)-")  # (1.5) and 1.5-, but not the grade 2-
_LONGEST_NUMBER = 400  # float64's largest, written out


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def _folded(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split())


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that it fits."""
    if len(cell) > _LONGEST_NUMBER:
        return {}
    text = _folded(cell).translate(_ORNAMENTS).strip()
    if negative := _ACCOUNTING.fullmatch(text):
        text = "-" + (negative[1] or negative[2])
    text, unit = (text[:-1].strip(), 100) if text.endswith("%") else (text, 1)
    fits = {mark: found for mark, pattern in _NUMBER.items() if (found := pattern.fullmatch(text))}
    return {
        mark: float(f"{re.sub(r'[^-0-9]', '', found[1])}.{found[2] or 0}{found[3] or ''}") / unit
        for mark, found in fits.items()
    }


def number(cell: str, mark: str | None = ".") -> float | None:
    """NaN for a missing value, None for a word. With no `mark`, "1,234" is a word: it has two readings."""
    if "_" not in cell and not (mark == "," and "." in cell):
        try:
            return float(cell.replace(",", ".") if mark == "," else cell)
        except ValueError:
            pass
    if _folded(cell) in NO_NUMBER:
        return math.nan
    readings = _readings(cell)
    if len(set(readings.values())) > 1:
        return readings.get(mark or ("." if "." in cell else ""))
    return next(iter(readings.values()), None)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of the cells with only one reading use."""
    votes = [mark for cell in cells if len(fit := _readings(cell)) == 1 for mark in fit]
    return max(".,", key=votes.count) if votes else None


def is_missing(cell: str) -> bool:
    return _folded(cell) in MISSING


def key(cell: str) -> str:
    """Equal for two spellings of one category or label."""
    text = _folded(cell)
    # Longer numbers are codes, which float64 would round together.
    if len(text) < 16 and (value := number(text)) is not None and math.isfinite(value):
        return repr(value + 0.0)
    # In a short code, case carries meaning: Bb and BB, Co and CO.
    return tidy(cell) if len(text) <= 2 else text.removesuffix(".")


def name_key(name: str) -> str:
    """Equal for "Body Mass" and "body_mass"."""
    return re.sub(r"[\s_]+", "", _folded(name))


def as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def listing(items: Sequence[object], most: int = 12) -> str:
    return ", ".join(map(str, items[:most])) + (f" and {len(items) - most} more" if len(items) > most else "")
