"""The header on the chips themselves: linked by their compilers, and run in emulators against `predict`."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from formats.specimens import AUTO_PIECES, INPUT_PIECES, model_with, random_model, rows, specimen

import deltarule
from deltarule.data.schema import Block
from deltarule.formats.export import export
from deltarule.model.device.footprint import FAR_FLASH, FAR_STACK
from deltarule.model.device.lowering import lowered
from deltarule.model.ranges import Outsiders
from deltarule.settings.device import CHIPS, PRECISIONS

pytest.importorskip("elftools")
from formats import chips

ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")  # where Debian puts its core
TOOLS = {"m0plus": ["arm-none-eabi-gcc"], "m4f": ["arm-none-eabi-gcc"], "avr": ["avr-gcc", "simavr"]}
MARGINS = {"m0plus": 200, "m4f": 200, "avr": 450}  # bytes; over a tenth of only the smallest programs


@pytest.fixture(params=CHIPS)
def chip(request):
    pytest.importorskip("unicorn")
    if not all(map(shutil.which, TOOLS[request.param])):
        pytest.skip(f"needs {' and '.join(TOOLS[request.param])}")
    return request.param


def exported(model, inputs, precision, folder):
    if precision != "double":
        model = lowered(model, precision, model.sources(Block(inputs)))
    return model, export(model, folder / "net.h"), chips.firmware_of(folder / "net.h")


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("precision", PRECISIONS)
def test_a_chip_gives_predicts_answers_in_the_memory_that_was_printed(tmp_path, chip, precision, seed):
    check_on_chip(*random_model(seed + 10 * PRECISIONS.index(precision)), chip, precision, tmp_path)


@pytest.mark.parametrize(("seed", "real"), [(50, "float32"), (51, "float64")])
@pytest.mark.parametrize("precision", PRECISIONS)
def test_so_it_does_with_all_the_parts_of_autos_models(tmp_path, chip, precision, seed, real):
    check_on_chip(*random_model(seed, real, 0.6, required=AUTO_PIECES), chip, precision, tmp_path)


def check_on_chip(model, inputs, chip, precision, folder):
    inputs = inputs.astype(np.float32).astype(float)  # which is all that AVR's double holds
    model, facts, firmware = exported(model, inputs, precision, folder)
    program, block = chips.link(firmware, chip), Block(inputs[:12])
    (flash, ram), printed = chips.added(program, chip), facts["chips"][chip]
    outcome, answers = (
        chips.emulate(firmware, chip, block.inputs, program),
        model.answer(model.sources(block)),
    )

    np.testing.assert_allclose(outcome.answers[:, :-2], answers, rtol=1e-4, atol=2e-4)
    if model.ranges:
        outside = Outsiders(model.schema.inputs, model.ranges).add(block.inputs)
        assert outcome.answers[:, -2].tolist() == (~outside).tolist()
    assert outcome.answers[:, -1].tolist() == outcome.answers[:, :-2].argmax(axis=1).tolist()
    assert flash <= printed["flash_bytes"] <= max(1.1 * flash, flash + MARGINS[chip])
    assert outcome.stack <= printed["stack_bytes"] <= max(1.1 * outcome.stack, outcome.stack + 64)
    assert ram <= (4 if precision == "double" else 0)  # libm's errno


@pytest.mark.parametrize("precision", ["float", "int8"])
@pytest.mark.parametrize("output", ["softmax", "exp"])
def test_the_narrow_headers_link_no_double_and_nothing_from_libm(tmp_path, chip, precision, output):
    _, _, firmware = exported(specimen("tanh", output), rows(), precision, tmp_path)
    names = set(chips.symbols(chips.link(firmware, chip)))
    assert "double" not in (tmp_path / "net.h").read_text(encoding="utf-8")
    assert not [name for name in names if name.startswith("__aeabi_d") or name.endswith(("df2", "df3"))]
    assert not names & {name + suffix for name in ("exp", "sqrt", "tanh", "floor") for suffix in ("", "f")}


@pytest.mark.parametrize("precision", PRECISIONS)
def test_it_is_also_cpp(tmp_path, chip, precision):
    _, _, firmware = exported(*random_model(1, chance=0.9), precision, tmp_path)
    flags = ("-x", "c++", "-std=c++11", "-fsyntax-only", *chips.STRICT[1:])
    (tmp_path / "main.cpp").write_text(chips.MAIN % firmware.code, encoding="utf-8")
    command = [*chips.compiler(firmware, chip), *flags, tmp_path / "main.cpp"]
    assert subprocess.run(command, capture_output=True, text=True, check=False).stderr == ""


on_avr = pytest.mark.skipif(not all(map(shutil.which, TOOLS["avr"])), reason="needs avr-gcc and simavr")


@on_avr
@pytest.mark.parametrize(
    ("precision", "width", "flags"),
    [
        ("float", 67, chips.STRICT),
        ("float", 67, ["-O0"]),
        ("double", 67, ["-O2"]),
        ("int8", 153, ["-x", "c++", "-std=gnu++11", "-flto", "-Wl,--relax"]),  # as Arduino builds
    ],
)
def test_headers_that_fill_a_megas_flash_all_work(tmp_path, precision, width, flags):
    """Their tables pass 64 and 128 KB. The rows, in the program's own PROGMEM, must stay within reach."""
    pieces, names, expected = [*INPUT_PIECES, *AUTO_PIECES], "abcdef", []
    specimens = [
        model_with(pieces, [((width + k, width), "relu")], "linear", 1, "float32", np.random.default_rng(3))
        for k in range(len(names))
    ]
    block = Block(specimens[0][1].astype(np.float32).astype(float))
    for name, (model, _) in zip(names, specimens, strict=True):
        model = model if precision == "double" else lowered(model, precision, model.sources(block))
        export(model, tmp_path / f"{name}.h")
        expected.append(model.answer(model.sources(block))[:4, 0])
    calls = " ".join(f"{name}_predict(inputs, outputs + {k});" for k, name in enumerate(names))
    code = "".join(f'#include "{name}.h"\n' for name in names) + f"#define CALLS {calls}\n"
    code += f"#define NUMBER {'double' if precision == 'double' else 'float'}\n"
    code += f"#define INPUTS A_INPUTS\n#define OUTPUTS {len(names)}\n"
    firmware = chips.Firmware(tmp_path, code, len(names), flags=tuple(flags), avr="atmega2560")

    answers = chips.emulate(firmware, "avr", block.inputs[:4]).answers[:, :-2]
    assert chips.added(tmp_path / "avr.elf", "avr")[0] > 160 * 1024
    np.testing.assert_allclose(answers.T, expected, rtol=1e-4, atol=2e-4)


@on_avr
@pytest.mark.parametrize("precision", PRECISIONS)
def test_far_reads_give_the_same_answers_in_little_more_memory(tmp_path, precision):
    model, inputs = random_model(50, chance=0.9, required=AUTO_PIECES)
    block = Block(inputs.astype(np.float32).astype(float))
    model, facts, firmware = exported(model, block.inputs, precision, tmp_path)
    firmware, printed = firmware._replace(avr=chips.ROOMY_AVR), facts["chips"]["avr"]
    outcome, expected = chips.emulate(firmware, "avr", block.inputs), model.answer(model.sources(block))
    np.testing.assert_allclose(outcome.answers[:, :-2], expected, rtol=1e-4, atol=2e-4)
    assert chips.added(chips.link(firmware, "avr"), "avr")[0] <= printed["flash_bytes"] + FAR_FLASH
    assert outcome.stack <= printed["stack_bytes"] + FAR_STACK


def test_no_input_overflows_an_integer_sum(tmp_path, chip):
    model, inputs = specimen("relu", hidden=(600, 3)), rows()
    for matrix in model.networks[0].matrices:
        matrix[:] = 1  # so that every product is as large as it can be, and they all add up
    model = replace(model, scaling=model.scaling.unchanged(2))
    model, _, firmware = exported(model, inputs, "int8", tmp_path)
    wild = np.array([[3e38, 3e38, 0, 0], [-3e38, -3e38, 1e9, 3e38]])
    answers = chips.emulate(firmware, chip, wild).answers[:, :-2]
    np.testing.assert_allclose(answers, model.answer(wild), rtol=1e-6)
    assert answers[0, 0] > np.max(model.answer(inputs))


@pytest.mark.skipif(not (ARDUINO.is_dir() and shutil.which("avr-gcc")), reason="needs arduino-core-avr")
def test_the_example_sketch_links_for_an_uno_with_its_weights_in_flash(tmp_path):
    example, core = Path(__file__).parents[2] / "examples" / "arduino", ARDUINO / "cores" / "arduino"
    model = deltarule.train(example / "fruit.csv", method="adam", hidden=(64, 64), cycles=1, precision="int8")
    model.export(tmp_path / "fruit.h")
    (tmp_path / "sketch.cpp").write_text(
        "#include <Arduino.h>\n" + (example / "sorter" / "sorter.ino").read_text()
    )
    parts = (
        "main.cpp HardwareSerial.cpp HardwareSerial0.cpp Print.cpp abi.cpp wiring.c wiring_analog.c hooks.c"
    )
    command = ["avr-gcc", "-mmcu=atmega328p", "-DF_CPU=16000000L", "-std=gnu++11", "-flto", *chips.SMALL]
    command += [
        f"-I{core}",
        f"-I{ARDUINO}/variants/standard",
        "sketch.cpp",
        *(core / n for n in parts.split()),
    ]
    built = subprocess.run(
        [*command, "-o", "uno.elf"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert built.returncode == 0, built.stderr
    flash, ram = chips.added(tmp_path / "uno.elf", "avr")
    assert flash > 64 * 64 and ram < 200
