"""The grammar of a quantity: a sign, a currency, digits, a multiplier and a unit, as in -$1.2M/yr."""

import math
import re
from typing import NamedTuple

CURRENCY = r"(?:[A-Z]{0,2}\$|[£¥￥฿\u20a0-\u20c0])"  # the range is Unicode's block of currency signs
_CURRENCY_WORDS = (
    "USD|EUR|GBP|JPY|CHF|CNY|RMB|INR|CAD|AUD|NZD|HKD|SGD|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|UAH|TRY|BRL|MXN|ARS"
    "|CLP|COP|ZAR|NGN|KES|EGP|AED|SAR|ILS|PKR|BDT|IDR|MYR|THB|VND|PHP|KRW|TWD"
    "|Rp|Rs|RM|S?Fr|[Kk]r|zł|Kč|TL|руб|円|元|원"
)
_SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "￥": "¥", "円": "¥"}
_SAME_CURRENCY |= {"INR": "₹", "Rs": "₹", "IDR": "Rp", "Fr": "CHF", "SFr": "CHF", "Kr": "kr"}
_POWERS = {
    3: "k thousand tsd",
    4: "万",
    5: "lakh lac",
    6: "m mm mn mln mio million",
    7: "cr crore",
    8: "億 亿",
    9: "b bn mrd billion",
    12: "t tn trillion",
}
MULTIPLIERS = {word: power for power, words in _POWERS.items() for word in words.split()}  # as powers of ten

_MONEY = rf"(?:{CURRENCY}|(?:{_CURRENCY_WORDS})(?![^\W\d]))"
_MULTIPLIER = rf"(?i:({'|'.join(MULTIPLIERS)})(?:(?<=[a-z]{{3}})s)?)\.?"
_LETTER = r"[^\W\d_]|[°‰/℃℉\u3380-\u33df]"  # the range has signs such as ㎡
_QUANTITY = re.compile(
    rf"(?P<bound>[<>]=?|[≤≥~≈])? ?(?P<opening>[-+(])? ?"
    rf"(?:(?P<before>{_MONEY})(?:(?<=[^\W\d])\.)? ?(?P<sign>[-+(])? ?)?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]??(?:[eE][-+]?\d+|[dD][-+]\d+)?)(?:[.,]--?)?"  # 12.- is 12
    rf"(?: ?(?P<multiplier>{_MULTIPLIER})? ?(?P<after>{_MONEY})\.?)?"
    rf"(?: ?(?P<unit>%|[\"']|(?:{_LETTER})(?:{_LETTER}|[·^. -]){{0,15}}?\d??(?<! \d)))?(?P<closing>[-+)])?"
)
_LEADING_MULTIPLIER = re.compile(rf"{_MULTIPLIER}(?!\w) ?(.*)")
_NO_MONEY = re.compile(rf"({CURRENCY}) ?-|- ?({CURRENCY})")  # 0 in a spreadsheet's accounting format
_GROUPED = re.compile(r"[1-9]\d{0,2}([,' ])((\d\d,)*\d{3}|\d{3}(\1\d{3})*)(\.\d*)?")  # or in lakhs
_PLAIN_MARKS = str.maketrans("−–－’．％", "---'.%")
_SWAP_MARKS = str.maketrans(",.", ".,")


class Quantity(NamedTuple):
    number: float
    currency: str = ""
    unit: str = ""  # "%" leaves the number as written
    bound: bool = False  # the value is only said to lie above, below or near the number


def parse_quantity(text: str, decimal: str = ".") -> Quantity | None:
    """The whole of a cell, or None. Without a currency, 5m may be metres, so `multiplied` is left to do."""
    text = " ".join(text.split()).translate(_PLAIN_MARKS) if len(text) <= 100 else ""
    if not (found := _QUANTITY.fullmatch(text)):
        nothing = _NO_MONEY.fullmatch(text)
        return nothing and Quantity(0.0, nothing[1] or nothing[2])
    before, after, closing = found["before"], found["after"], found["closing"] or ""
    signs = (found["opening"] or "") + (found["sign"] or "") + closing
    number = _from_digits(found["digits"].translate(_SWAP_MARKS) if decimal == "," else found["digits"])
    if number is None or (before and after) or signs not in ("", "+", "-", "()"):
        return None
    currency, unit = before or after or "", found["unit"] or ""
    if unit and found["digits"].endswith("."):  # an item of a list, as "2. North" is
        return None
    quantity = Quantity(
        -number if signs in ("-", "()") else number,
        _SAME_CURRENCY.get(currency, currency),
        f"{found['multiplier']} {unit}" if found["multiplier"] else unit,
        bool(found["bound"]) or closing == "+",
    )
    credit = quantity.unit.lower() == "cr" and quantity.currency != "₹"  # only rupees come in crores
    return multiplied(quantity) if currency and not credit else quantity


def multiplied(quantity: Quantity) -> Quantity:
    """With any multiplier that begins the unit taken into the number."""
    if not (found := _LEADING_MULTIPLIER.fullmatch(quantity.unit)):
        return quantity
    return quantity._replace(number=shifted(quantity.number, MULTIPLIERS[found[1].lower()]), unit=found[2])


def shifted(number: float, power: int) -> float:
    """Times a power of ten, without the noise that binary arithmetic leaves in the last digit."""
    return float(f"{number * 10.0**power:.15g}")


def _from_digits(digits: str) -> float | None:
    if grouped := _GROUPED.fullmatch(digits):
        digits = digits.replace(grouped[1], "")
    try:
        number = float(digits.lower().replace("d", "e"))  # Fortran's exponent
    except ValueError:
        return None
    return number if math.isfinite(number) else None
