"""Writes fruit.csv: what an imaginary colour sensor reads from four kinds of fruit, in changing light."""

import random
from pathlib import Path

# The share of red, green and blue light that each reflects, unripe and ripe.
FRUIT = {
    "apple": ((0.42, 0.50, 0.22), (0.62, 0.16, 0.15)),
    "lemon": ((0.55, 0.66, 0.12), (0.85, 0.78, 0.14)),
    "lime": ((0.22, 0.45, 0.10), (0.42, 0.60, 0.11)),
    "orange": ((0.70, 0.55, 0.10), (0.88, 0.42, 0.07)),
}


def reading(rng):
    fruit, ripeness = rng.choice(list(FRUIT)), rng.random()
    light, warmth = rng.uniform(250, 950), rng.uniform(-0.08, 0.08)
    shares = [unripe + ripeness * (ripe - unripe) for unripe, ripe in zip(*FRUIT[fruit], strict=True)]
    colours = [light * share * (1 + warmth * tilt) for share, tilt in zip(shares, (1, 0, -1), strict=True)]
    return ",".join(f"{counts * rng.gauss(1, 0.03):.0f}" for counts in (*colours, light)) + f",{fruit}\n"


rng = random.Random(0)
lines = ["red,green,blue,light,fruit\n", *(reading(rng) for _ in range(600))]
Path(__file__).with_name("fruit.csv").write_text("".join(lines), newline="\n")
