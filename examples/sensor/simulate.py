"""Writes readings.csv and check.csv: calibration runs of an imaginary pressure sensor."""

import math
import random
from pathlib import Path

SENSITIVITY = {"ceramic": 0.86, "silicon": 1.0, "steel": 0.93}


def reading(rng):
    pressure, temperature, supply = rng.uniform(20, 400), rng.uniform(-20, 85), rng.uniform(3.0, 3.6)
    membrane = rng.choice(list(SENSITIVITY))
    warmth = temperature - 25
    bridge = SENSITIVITY[membrane] * (1 - 0.002 * warmth) * math.tanh(pressure / 450)
    counts = 300 + 0.03 * warmth**2 + 1150 * supply * bridge + rng.gauss(0, 2)
    return f"{counts:.0f},{temperature:.1f},{supply:.3f},{membrane},{pressure:.1f}\n"


rng = random.Random(0)
for name, rows in (("readings.csv", 800), ("check.csv", 200)):
    lines = ["counts,temperature,supply,membrane,pressure\n", *(reading(rng) for _ in range(rows))]
    Path(__file__).with_name(name).write_text("".join(lines), newline="\n")
