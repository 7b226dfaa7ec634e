"""The manual's commands and code run as they are printed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deltarule.cli.main import main
from deltarule.cli.parser import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture
def run(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    }

    def run(*command):
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.skipif(not (shutil.which("bash") and shutil.which("gcc")), reason="needs bash and gcc")
@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("README.md", r"R2 +(0\.99|1\.00)"),
        ("docs/book-tutorial.md", r"at the tolerance of 0\.05"),
        ("docs/c-tutorial.md", r"(199|200)[.\d]* kPa"),
        (
            "docs/analyst-tutorial.md",
            r"(?s)--threshold 0\.\d.*Coverage +(8[89]|9[0-2]).*Outside +1 row .* hours",
        ),
    ],
)
def test_the_commands_of_a_tutorial(page, shown, run):
    commands = re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.M)
    assert re.search(shown, run("bash", "-e", "-o", "pipefail", "-c", "\n".join(commands)))


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("docs/sklearn.md", r"^0\.9[6-9]\d* \(64, 100\)\n0\.9[6-9]"),
        ("docs/python.md", "east"),
        ("docs/analyst-tutorial.md", "input: plan"),
    ],
)
def test_the_code_of_a_page(page, shown, run):
    assert re.search(shown, run(sys.executable, "-W", "error", "-c", "\n".join(blocks(page, "python"))))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(command, capsys):
    assert main([command, "--help"]) == 0
    options = set(re.findall(r"^  (--[a-z-]+)", capsys.readouterr().out, re.M))
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert options and options <= set(re.findall(r"--[a-z-]+", manual))
