"""Three runs at once, with the default threads and with one thread each."""

import subprocess
import sys

from common import duration, heading, row, teacher_data, timed

import deltarule

RUNS = {  # rows, inputs, options
    "backprop": (5000, 30, {"method": "backprop", "hidden": 64, "cycles": 400}),
    "backprop, batches": (5000, 30, {"method": "backprop", "hidden": (128, 128), "batch": 32, "cycles": 150}),
    "adam": (5000, 30, {"method": "adam", "cycles": 150}),
    "adam, few rows": (400, 30, {"method": "adam", "cycles": 1500}),
    "adam, wide": (5000, 300, {"method": "adam", "hidden": (512, 256), "batch": 256, "cycles": 20}),
    "rprop": (5000, 30, {"method": "rprop", "hidden": 128, "cycles": 500}),
    "lm": (2000, 8, {"method": "lm", "cycles": 50}),
    "auto": (3000, 30, {}),
}


def train_when_told(name, threads):
    rows, inputs, options = RUNS[name]
    x, y = teacher_data(rows, inputs, 1)
    deltarule.train(x[:50], y[:50], method=options.get("method", "adam"), cycles=1)
    print(flush=True)
    input()
    deltarule.train(x, y, threads=int(threads) or None, **options)
    print(flush=True)


def together(name, threads, count):
    """Seconds from when all the processes are ready until the last has trained."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    runs = [subprocess.Popen([sys.executable, __file__, name, str(threads)], **pipes) for _ in range(count)]

    def hear():
        assert all(run.stdout.readline() for run in runs)

    hear()
    seconds = timed(lambda: ([run.stdin.write(b"\n") for run in runs], hear()))[0]
    for run in runs:
        run.communicate()
    return seconds


def main(_folder):
    heading("Method", "Alone", "With one thread", "Three at once", "With one thread each", "Ratio")
    for name in RUNS:
        times = [together(name, threads, count) for count in (1, 3) for threads in (0, 1)]
        row(name, *map(duration, times), f"{times[2] / times[3]:.2f}")


if __name__ == "__main__":
    train_when_told(*sys.argv[1:])
