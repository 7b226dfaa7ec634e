"""Makes up the customers of a subscription service: what each spent in a year, and the few who left."""

from pathlib import Path

import numpy as np
import polars as pl

FEES = {"basic": 9, "family": 19, "business": 45}


def customers(count, first, rng):
    plan = rng.choice(list(FEES), count, p=[0.5, 0.3, 0.2])
    days = rng.integers(0, 1460, count)
    seats = 1 + rng.poisson(np.select([plan == "family", plan == "business"], [1.5, 4], 0.1))
    hours = rng.gamma(3, 4, count).round(1)
    complaints = rng.poisson(0.5, count)
    noise = np.where(plan == "business", 0.35, 0.1)  # businesses buy extras, or do not
    spend = (12 * np.array([FEES[name] for name in plan]) + 4 * seats * hours) * rng.lognormal(0, noise)
    risk = -3.2 + 1.1 * complaints - 0.16 * hours + days / 900 - 0.9 * (plan == "business")
    return pl.DataFrame(
        {
            "customer": [f"C{first + k}" for k in range(count)],
            "joined": np.datetime64("2021-01-01") + days,
            "plan": plan,
            "region": rng.choice(["north", "south", "east", "west"], count),
            "seats": seats,
            "hours": hours,
            "complaints": complaints,
            "spend": spend.round(),
            "left": np.where(rng.logistic(size=count) < risk, "yes", "no"),
        }
    ).cast({"spend": pl.Int64})


rng = np.random.default_rng(0)
customers(3000, 1000, rng).write_csv(Path(__file__).with_name("past.csv"))
customers(1000, 4000, rng).write_csv(Path(__file__).with_name("check.csv"))
