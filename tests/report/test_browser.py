"""The page in headless Chromium."""

import json
import os
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import polars as pl
import pytest
from report.pages import QUICK, plant, report

import deltarule

pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")
CHROMIUM = shutil.which("chromium")
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync", "--allow-file-access-from-files"]
FLAGS += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []

NAMES = [
    '<script>document.title="x"</script>',
    r"$\frac{$ 温度 {{ 7 * 7 }}",
    '"><img src=x>',
    "_" + "w" * 200,
]
LABELS = ["</td><b>&amp;", "猫 $x^$"]

# The report allows no scripts, so a second page frames it at two widths and measures it.
PROBE = """<body>
<iframe src="report.html" width="1200"></iframe><iframe src="report.html" width="400"></iframe>
<pre></pre><script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    text: page.body.textContent,
    images: [...page.images].map(image => image.naturalWidth && image.clientWidth),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    styled: getComputedStyle(page.querySelector(".panels")).display,
  })));
</script>"""


@pytest.fixture(params=["regress", "classify"])
def awkward_page(request):
    frame = plant().with_columns(pl.col("line").replace({"east": LABELS[0], "west": LABELS[1]}))
    frame.columns = NAMES
    options = {"target": NAMES[2], "ignore": NAMES[0]} if request.param == "classify" else {}
    return report(deltarule.train(frame, **QUICK, **options), frame)[0]


def test_users_text_stays_text(awkward_page):
    assert all(text in awkward_page.text for text in NAMES + LABELS)
    assert "script" not in awkward_page.tags
    assert all(address.startswith("data:image/") for address in awkward_page.addresses)


@pytest.mark.skipif(not CHROMIUM, reason="no chromium")
def test_the_page_draws_and_fits_its_window(awkward_page, tmp_path):
    Path("probe.html").write_text(PROBE)
    command = [CHROMIUM, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    done = subprocess.run([*command, (tmp_path / "probe.html").as_uri()], capture_output=True, timeout=120)
    wide, narrow = json.loads(unescape(re.search("<pre>(.*?)</pre>", done.stdout.decode(), re.DOTALL)[1]))
    for view in (wide, narrow):
        assert all(text in view["text"] for text in NAMES + LABELS)
        assert len(view["images"]) == len(awkward_page.addresses) and min(view["images"]) > 150
        assert (view["overflow"], view["styled"]) == (0, "flex")
