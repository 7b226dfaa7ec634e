import io
import json
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from deltarule.cli.main import main

BOOK = Path(__file__).parents[1] / "book"


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def facts(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, typed=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        status = main(shlex.split(line))
        out, err = capsys.readouterr()
        return Result(status, out, "".join(s for s in err.splitlines(True) if not s.startswith("Compiling")))

    return run


@pytest.fixture
def book(run, tmp_path):
    """Copies the files of one of the original's runs into the folder."""
    return lambda name: shutil.copytree(BOOK / name, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def plants(run):
    """plants.csv: an identifier, numbers, a category, a constant and three classes."""
    rng = np.random.default_rng(0)
    lines = ["id,height,soil,site,kind"]
    for row in range(400):
        kind = rng.integers(3)
        soil, label = rng.choice(["clay", "50% sand"]), ["fern", "=moss", "vine"][kind]
        lines.append(f"P{row},{10 * kind + rng.normal():.3f},{soil},7,{label}")
    Path("plants.csv").write_text("\n".join(lines) + "\n")
