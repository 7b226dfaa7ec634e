"""Draws docs/images/speed.png from the tables in docs/performance.md."""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
SECTIONS = ["A pattern at a time", "Adam steps", "Prediction"]


def main():
    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    figure = Figure((12, 3.8), layout="constrained")
    for title, axes in zip(SECTIONS, figure.subplots(1, len(SECTIONS)), strict=True):
        section = page.split(f"## {title}\n")[1].split("\n## ")[0]
        names, ratios = zip(*re.findall(r"^\| (\d[^|]*) \|.*?\| ([\d.]+)× \|", section, re.M), strict=True)
        bars = axes.barh(names, [float(ratio) for ratio in ratios], color="#2b66d9")
        axes.bar_label(bars, fmt="%.1f×", padding=3)
        axes.axvline(1, color="#e8710a")
        axes.set(title=title, xlabel="times the fastest peer's speed")
        axes.margins(x=0.15)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
