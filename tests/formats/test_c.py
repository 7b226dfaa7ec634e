import re

import numpy as np
import pytest
from formats.runners import MAIN, STRICT_C, STRICT_CPP, compile_and_run
from formats.specimens import AUTO_PIECES, INPUT_PIECES, model_with, rows, specimen

from deltarule.data.schema import Block
from deltarule.engine.activations import ACTIVATIONS
from deltarule.formats.export import export
from deltarule.model.device.lowering import lowered
from deltarule.settings.device import PRECISIONS

AWKWARD = [
    "*/ x",
    "/* x",
    "what??/",
    "???)",
    "a\\",
    'say "no"',
    "one\ntwo",
    "é1",
    "猫",
    "犬",
    "\u202ex",
    "%s $x",
]
AWKWARD += ["a b", "a-b", "A_B", "a_b_2", "", "\t7", "*\\\n/", "/*/", "x" * 70 + "1", "x" * 70 + "2"]
FUSSY = [
    "-O2",
    "-Wconversion",
    "-Wdouble-promotion",
    "-Wshadow",
    "-Wfloat-equal",
    "-Wunused-const-variable=2",
]


def program(body, *headers):
    includes = "".join(f'#include "{header}"\n' for header in headers or ["net.h"])
    return {"main.c": f"#include <stdio.h>\n{includes}int main(void) {{\n{body}\nreturn 0;\n}}\n"}


@pytest.mark.parametrize("compiler", [STRICT_C, STRICT_CPP], ids=["c", "c++"])
def test_any_text_stays_text(tmp_path, compiler):
    export(specimen(output="softmax", classes=tuple(AWKWARD), categories=AWKWARD[:3]), tmp_path / "net.h")
    body = """
        for (int j = 0; net_label(j); j++) printf("%s|", net_label(j));
        for (int j = 0; net_category(NET_IN_CLASS, j); j++) printf("%s|", net_category(NET_IN_CLASS, j));"""
    printed = compile_and_run(tmp_path, program(body), compiler=compiler).decode().replace("\r", "")
    assert printed.split("|")[:-1] == AWKWARD + AWKWARD[:3]
    constants = (tmp_path / "net.h").read_text(encoding="utf-8").partition("\n#if ")[0]
    names = re.findall(r"^#define (\S+)", constants, re.MULTILINE)
    assert len({name[:63] for name in names}) == len(names) > len(AWKWARD)
    assert all(re.fullmatch("NET(_[A-Z0-9]+)+", name) for name in names)


def test_a_label_past_c99s_limit_is_cut_between_characters(tmp_path):
    export(specimen(output="softmax", classes=("é" * 3000, "b")), tmp_path / "net.h")
    assert compile_and_run(tmp_path, program('printf("%s", net_label(0));')).decode() == "é" * 2047


def test_constants_name_inputs_categories_and_classes(tmp_path):
    parts = specimen(output="softmax", categories=("A+", "A-", "-1"), classes=("<=50K", ">50K"))
    export(parts, tmp_path / "net.h")
    body = """
        double inputs[NET_INPUTS], outputs[NET_OUTPUTS];
        inputs[NET_IN_A_B] = 1e7; inputs[NET_IN_2ND] = NAN; inputs[NET_IN_TEMPERATURE] = 3;
        const double codes[] = {NET_CLASS_A_PLUS, NET_CLASS_A_MINUS, NET_CLASS_MINUS_1, NET_OTHER};
        for (int k = 0; k < 4; k++) {
            inputs[NET_IN_CLASS] = codes[k];
            net_predict(inputs, outputs);
            printf("%.9f %.9f %d ", outputs[NET_OUT_LE_50K], outputs[NET_OUT_GT_50K], net_classify(inputs));
        }"""
    printed = np.array(compile_and_run(tmp_path, program(body)).split(), float).reshape(4, 3)
    expected = parts.answer(np.array([[1e7, np.nan, code, 3] for code in (0, 1, 2, -1)]))
    np.testing.assert_allclose(printed, np.column_stack([expected, expected.argmax(axis=1)]), atol=1e-6)


@pytest.mark.parametrize("compiler", [STRICT_C, STRICT_CPP], ids=["c", "c++"])
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_nothing_warns_whether_or_not_it_is_used(tmp_path, compiler, precision):
    export(specimen("relu", "softmax", precision=precision), tmp_path / "net.h")
    sources = {"main.c": MAIN, "idle.c": '#include "net.h"\n#include "net.h"\n'}
    assert len(compile_and_run(tmp_path, sources, "1 2 0 4", compiler + FUSSY).split()) == 3


@pytest.mark.parametrize("compiler", [STRICT_C, STRICT_CPP], ids=["c", "c++"])
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("link", ["softmax", "linear"])
def test_no_piece_warns_or_does_what_c_leaves_undefined(tmp_path, compiler, precision, link):
    members, rng = [((13, 3), name) for name in ACTIVATIONS], np.random.default_rng(0)
    model, inputs = model_with(INPUT_PIECES + AUTO_PIECES, members, link, 3, "float32", rng)
    sources = model.sources(Block(inputs))
    export(model if precision == "double" else lowered(model, precision, sources), tmp_path / "net.h")
    body = f"""
        const float wild[] = {{0, 3e38f, -3e38f, 1e-40f, 2.5f, NAN}};
        {"double" if precision == "double" else "float"} x[NET_INPUTS], y[NET_OUTPUTS];
        for (int k = 0; k < 6; k++) {{
            for (int i = 0; i < NET_INPUTS; i++) x[i] = wild[k];
            net_predict(x, y);
            printf("%f ", (double)(y[0] + y[1] + y[2]));
        }}"""
    checks = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"]
    printed = compile_and_run(tmp_path, program(body), compiler=compiler + FUSSY + checks)
    sums = np.array(printed.split(), float)
    assert sums == pytest.approx([1] * 6, abs=1e-5) if link == "softmax" else np.isfinite(sums).sum() == 6


def test_several_headers_live_in_one_program(tmp_path):
    files = {"2nd-net.h": "net_2nd_net", "Café au lait.h": "Cafe_au_lait", "猫.h": "net"}
    models = [specimen(members=count) for count in (1, 2, 3)]
    for parts, name in zip(models, files, strict=True):
        export(parts, tmp_path / name)
    body = "double x[] = {1e7, 1e-4, 1, 0}, y[2];\n"
    body += "".join(f'{prefix}_predict(x, y); printf("%.17g ", y[1]);\n' for prefix in files.values())
    printed = np.array(compile_and_run(tmp_path, program(body, *files)).split(), float)
    expected = [parts.answer(np.array([[1e7, 1e-4, 1, 0]]))[0, 1] for parts in models]
    np.testing.assert_allclose(printed, expected, rtol=0, atol=1e-11)


def test_one_model_cannot_hide_another_with_the_same_prefix(tmp_path):
    export(specimen(), tmp_path / "a-b.h")
    export(specimen(members=2), tmp_path / "a_b.h")
    with pytest.raises(AssertionError, match="redefinition"):
        compile_and_run(tmp_path, program("", "a-b.h", "a_b.h"))


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_weights_come_back_bit_for_bit(tmp_path, precision):
    parts = specimen(precision=precision)
    parts.networks[0].biases[0][:4] = [1e-45, 3e38, -0.0, 1e16]
    export(parts, tmp_path / "net.h")
    body = (
        'for (size_t k = 0; k < sizeof net_weights / sizeof *net_weights; k++) printf("%a ", net_weights[k]);'
    )
    printed = compile_and_run(tmp_path, program(body)).decode().split()
    assert sorted(map(float.fromhex, printed)) == sorted(parts.networks[0].packed().tolist())


def test_no_array_is_overrun(tmp_path):
    export(specimen(output="softmax", hidden=(2,), members=2), tmp_path / "net.h")
    compiler = [*STRICT_C, "-fsanitize=bounds,object-size", "-fsanitize-undefined-trap-on-error", "-O1"]
    given = " ".join(map(repr, rows(5).ravel().tolist()))
    assert len(compile_and_run(tmp_path, {"main.c": MAIN}, given, compiler).split()) == 15
