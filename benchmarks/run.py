"""Runs the benchmarks, each in a process of its own, and prints their tables as Markdown."""

import argparse
import importlib
import os
import subprocess
import sys
from pathlib import Path

NAMES = [
    "patterns",
    "batches",
    "estimator",
    "prediction",
    "startup",
    "busy",
    "cores",
    "files",
    "sizes",
    "smooth",
    "functions",
    "suite",
    "sweep",
    "tables",
    "ablation",
    "intervals",
    "explain",
]
NEED_DATA = {"estimator", "cores", "suite", "sweep", "tables", "ablation", "intervals", "explain"}
# Some machines set these. They would hold the peers to an older BLAS kernel, or have a checkout's
# source compiled on every start, as an installed package's is not.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--data", type=Path, help="the folder of public data that docs/accuracy.md describes")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.names) - set(NAMES):
        parser.error(f"there is no benchmark {unknown.pop()}")
    if args.here:
        module = importlib.import_module(args.names[0])
        print(f"\n## {module.__doc__}")
        module.main(args.data)
        return
    environment = {name: value for name, value in os.environ.items() if name not in HANDICAPS}
    for name in args.names or NAMES:
        if name in NEED_DATA and not args.data:
            print(f"\n{name} is skipped: it needs --data.")
            continue
        data = ["--data", args.data] if args.data else []
        subprocess.run([sys.executable, __file__, "--here", name, *data], env=environment, check=True)


if __name__ == "__main__":
    main()
