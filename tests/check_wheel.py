"""Builds the wheel, installs it into a clean environment outside the checkout, and uses it.

It downloads the dependencies, so `make test` runs it apart from pytest.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def check(folder):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}

    def run(*command, status=0):
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert "deltarule/py.typed" in archive.namelist()
    venv.create(folder / "env", with_pip=True)
    scripts = folder / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    run(scripts / "python", "-m", "pip", "install", wheel)

    shutil.copytree(ROOT / "examples" / "sensor", folder, dirs_exist_ok=True)
    deltarule = scripts / "deltarule"
    assert "Compiling" in run(deltarule, "train", "readings.csv", "--method", "adam").stderr
    assert not run(deltarule, "train", "readings.csv").stderr
    tested = run(deltarule, "test", "check.csv", "--json")
    assert json.loads(tested.stdout)["r2"] > 0.99 and not tested.stderr
    run(deltarule, "export", "net.h")
    run(deltarule, "report", "check.csv")
    for extra, *command in (
        ("onnx", "export", "net.onnx"),
        ("tune", "tune", "readings.csv"),
    ):
        assert f'pip install ".[{extra}]"' in run(deltarule, *command, status=1).stderr


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        check(Path(name))
    print("The wheel installs and works.")
