"""Nothing is lost: drafts, streams, and the files that must not be replaced."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import deltarule
from deltarule.formats.atomic import replacing
from deltarule.formats.overwriting import check_model_path, check_output

posix = pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_killed_runs_draft_is_cleared_and_a_live_ones_is_not():
    killed = "import os\nfrom deltarule.formats.atomic import replacing\nwith replacing('a'): os._exit(0)"
    subprocess.run([sys.executable, "-c", killed], check=True)
    (dead,) = Path().iterdir()
    Path(".notes.0123abcd.tmp").write_text("another program's")
    with replacing("b") as live:
        assert not dead.exists()
        live.write(b"slow")
        with replacing("b") as second:
            second.write(b"quick")
    assert Path("b").read_text() == "slow"
    assert sorted(path.name for path in Path().iterdir()) == [".notes.0123abcd.tmp", "b"]


@posix
def test_an_open_log_is_added_to():
    Path("log").write_text("before\n")
    with Path("log").open("a") as log:
        Path("link").symlink_to(f"/dev/fd/{log.fileno()}")
        check_model_path("link")
        with replacing("link") as stream:
            stream.write(b"after\n")
    assert Path("log").read_text() == "before\nafter\n"


@pytest.mark.parametrize(
    ("text", "is_model"),
    [
        ('\ufeff{\n "format": "deltarule",\n "vers', True),
        ("1 5 -5\n1 -5 5\n2 4\n2 4\n", True),
        ("1 0.5 0.2\n1 0.7 0.1\n", False),
        ("a,b\n1,2\n", False),
        ('{"format": "another"}', False),
    ],
)
def test_a_model_replaces_only_a_model_and_nothing_else_does(text, is_model):
    Path("file").write_text(text, encoding="utf-8")
    checks = [lambda: check_model_path("file"), lambda: check_output("file", None)]
    allowed, refused = checks if is_model else checks[::-1]
    allowed()
    with pytest.raises(deltarule.UsageError, match="model"):
        refused()


def test_a_models_data_is_known_from_another_folder(monkeypatch):
    for folder in ("data", "answers"):
        Path(folder).mkdir()
    for name in ("rows.csv", "held.csv"):
        np.savetxt(
            f"data/{name}", np.random.default_rng(0).random((30, 3)), "%f", ",", header="a,b,y", comments=""
        )
    Path("answers/rows.csv").write_text("y\n0.5\n")
    with monkeypatch.context() as there:
        there.chdir("data")
        model = deltarule.train("rows.csv", validation="held.csv", method="backprop", cycles=1)
    check_output("answers/rows.csv", model)
    for name in ("rows.csv", "held.csv"):
        with pytest.raises(deltarule.UsageError, match="own data"):
            check_output(f"data/{name}", model)
