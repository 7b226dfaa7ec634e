"""Running each kind of export as its user would, on rows that hold text for categories."""

import ast
import importlib.util
import math
import shutil
import subprocess

import numpy as np
import pytest

STRICT_C = ["gcc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
STRICT_CPP = ["g++", "-x", "c++", "-std=c++11", "-Wall", "-Wextra", "-pedantic", "-Werror"]

MAIN = """
#include <stdio.h>
#include "net.h"
int main(void) {
    double inputs[NET_INPUTS], outputs[NET_OUTPUTS];
    for (;;) {
        for (int i = 0; i < NET_INPUTS; i++) if (scanf("%lf", &inputs[i]) != 1) return 0;
        net_predict(inputs, outputs);
        for (int j = 0; j < NET_OUTPUTS; j++) printf("%.17g ", outputs[j]);
    }
}
"""


def compile_and_run(folder, sources, given="", compiler=STRICT_C):
    if not shutil.which(compiler[0]):
        pytest.skip(f"no {compiler[0]}")
    for name, text in sources.items():
        (folder / name).write_text(text, encoding="utf-8")
    built = subprocess.run([*compiler, *sources, "-o", "program", "-lm"], cwd=folder, capture_output=True)
    assert built.returncode == 0, built.stderr.decode(errors="replace")[:2000]
    return subprocess.run([folder / "program"], input=given.encode(), capture_output=True, check=True).stdout


def imported(path):
    ast.parse(path.read_bytes(), feature_version=(3, 11))  # the oldest Python that the manual promises
    spec = importlib.util.spec_from_file_location("exported", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def session(path):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    onnx.checker.check_model(path, full_check=True)
    return runtime.InferenceSession(path, providers=["CPUExecutionProvider"])


def as_typed(parts, raw):
    """Raw rows with text in place of the categories' codes, and None for NaN."""

    def typed(column, x):
        if math.isnan(x):
            return None
        return x if not column.labels else column.labels[int(x)] if x >= 0 else "never seen"

    return [[typed(c, x) for c, x in zip(parts.schema.inputs, row, strict=True)] for row in raw.tolist()]


def feeds(runtime, rows):
    return {
        value.name: np.array([row[k] or "" for row in rows], object)
        if value.type == "tensor(string)"
        else np.array([row[k] for row in rows], float)
        for k, value in enumerate(runtime.get_inputs())
    }


def run_c(path, parts, raw):
    main = MAIN.replace("double", "float").replace("%lf", "%f") if parts.device else MAIN
    printed = compile_and_run(path.parent, {"main.c": main}, " ".join(map(repr, raw.ravel().tolist())))
    return np.array(printed.split(), float).reshape(len(raw), -1)


def run_python(path, parts, raw):
    return np.array(list(map(imported(path).predict, as_typed(parts, raw))))


def run_onnx(path, parts, raw):
    runtime = session(path)
    return runtime.run(None, feeds(runtime, as_typed(parts, raw)))[0]


RUNNERS = {"net.h": run_c, "net.py": run_python, "net.onnx": run_onnx}
