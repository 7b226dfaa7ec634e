"""Tables to report on, and a page as a reader sees it."""

import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl

from deltarule.report import write_report
from deltarule.settings.reading import Reading

QUICK = {"method": "adam", "hidden": (16,), "cycles": 40, "rate": 0.03}


def plant(rows=400, seed=0):
    """The target follows `strong` closely, `line` a little and `idle` not at all."""
    rng = np.random.default_rng(seed)
    strong, idle, line = rng.normal(size=rows), rng.normal(size=rows), rng.choice(["east", "west"], rows)
    output = 50 + 10 * strong + 6 * (line == "west") + rng.normal(0, 0.3, rows)
    return pl.DataFrame({"idle": idle, "strong": strong, "line": line, "output": output})


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.addresses, self.pieces = html, set(), [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.pieces).split())
        self.titles = re.findall("<h3>(.*?)</h3>", html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        if self.lasttag != "style":
            self.pieces.append(data)

    def table(self, title):
        figure = self.html.split(f"<h3>{title}</h3>")[1].split("</figure>")[0]
        return [re.findall("<t[dh][^>]*>(.*?)</t[dh]>", row) for row in figure.split("<tr>")[1:]]


def report(model, data=None, **reading):
    """Writes report.html in the working folder."""
    facts = write_report(model, data, "report.html", reading=Reading(**reading))

    return Page(Path("report.html").read_text(encoding="utf-8")), facts
