"""Runs the tests in an environment that has the oldest release of each dependency that we allow.

python tests/check_floors.py FOLDER [arguments for pytest]
"""

import re
import subprocess
import sys
import tomllib
import venv
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).parents[1]


def floors():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = chain(project["dependencies"], *project["optional-dependencies"].values())
    return [re.sub(r"(\[.*\])?>=", "==", each) for each in requirements if ">=" in each]


def check(folder, arguments):
    venv.create(folder, with_pip=True)
    python = folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    (folder / "floors.txt").write_text("\n".join(floors()))
    install = ["install", "--quiet", "--constraint", folder / "floors.txt", "--editable", f"{ROOT}[dev]"]
    subprocess.run([python, "-m", "pip", *install], check=True)
    return subprocess.run([python, "-m", "pytest", "-q", *arguments], cwd=ROOT, check=False).returncode


if __name__ == "__main__":
    sys.exit(check(Path(sys.argv[1]).resolve(), sys.argv[2:]))
