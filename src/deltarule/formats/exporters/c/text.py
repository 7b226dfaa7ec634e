"""Any text as a C identifier, string or comment."""

import re
import unicodedata

LONGEST_WORD = 28  # so that a column and its category fit the 63 characters that C99 tells apart
LONGEST_STRING = 4095  # bytes; C99's limit

# Spelt out, since they are often all that separates two labels: <=50K and >50K, A+ and A-, 1 and -1.
_SIGNS = {"<=": "LE", ">=": "GE", "<": "LT", ">": "GT", r"\+": "PLUS", r"^-(?=[\d.])|-$": "MINUS"}


def identifier(text: str) -> str:
    """The text's ASCII letters and digits, joined by single underscores. It may be empty."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "_".join(re.findall("[A-Za-z0-9]+", plain))


def constant_word(text: str) -> str:
    """Part of a constant's name. It may be empty."""
    for sign, word in _SIGNS.items():
        text = re.sub(sign, f" {word} ", text)
    return identifier(text.upper())[:LONGEST_WORD].rstrip("_")


def string(text: str) -> str:
    """A literal of the text's UTF-8 bytes, cut short if it passes C99's limit. ? could start a trigraph."""
    encoded = text.encode(errors="replace")[:LONGEST_STRING].decode(errors="ignore").encode()
    escaped = (chr(b) if 32 <= b < 127 and chr(b) not in '"?\\' else f"\\{b:03o}" for b in encoded)
    return f'"{"".join(escaped)}"'


def comment(text: str, longest: int = 80) -> str:
    """On one line, with a space put inside each */, /* and ??."""
    printable = "".join(c if c.isprintable() else " " for c in text[:longest])
    return "/* " + re.sub(r"(\*(?=/)|/(?=\*)|\?(?=\?))", r"\1 ", printable) + " */"
