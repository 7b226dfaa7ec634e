"""Write scikit-learn's bundled digits as train.csv and test.csv: python examples/digits.py FOLDER

The 8 x 8 images are from E. Alpaydin and C. Kaynak, Optical Recognition of Handwritten Digits.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits


def main() -> None:
    parser = argparse.ArgumentParser(description="Write handwritten digits as train.csv and test.csv.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    digits = load_digits()
    rows = np.random.default_rng(0).permutation(np.column_stack([digits.data, digits.target]))
    header = ",".join([*digits.feature_names, "digit"])
    for name, part in zip(("test.csv", "train.csv"), np.split(rows, [len(rows) // 5]), strict=True):
        np.savetxt(folder / name, part, fmt="%d", delimiter=",", header=header, comments="")
        print(f"Wrote {len(part):,} digits to {folder / name}")


if __name__ == "__main__":
    main()
