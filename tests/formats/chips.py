"""Linking C for a microcontroller, and running it: Arm in Unicorn, and AVR in simavr."""

import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from elftools.elf.elffile import ELFFile

ARM = ["arm-none-eabi-gcc", "-mthumb", "--specs=nano.specs", "--specs=nosys.specs"]
COMPILERS = {
    "m0plus": [*ARM, "-mcpu=cortex-m0plus"],
    "m4f": [*ARM, "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"],
    "avr": ["avr-gcc"],
}
SMALL = ["-Os", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wdouble-promotion", "-Werror"]
PAINT = 0xA5
ROOMY_AVR = "atmega1284p"

# `answer` fills the outputs, and two more numbers if it has them.
MAIN = """
%s
NUMBER inputs[INPUTS], outputs[OUTPUTS + 2];
__attribute__((noinline)) void answer(void) { __asm__ volatile("" ::: "memory"); CALLS }
#ifndef ROWS
int main(void) { answer(); return 0; }
#else
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
extern unsigned char __heap_start;
static const unsigned char rows[] PROGMEM = {ROWS};
static void put(char c) { while (!(UCSR0A & 1 << UDRE0)) {} UDR0 = c; }
static void show(const void *p, unsigned n) {
    const unsigned char *byte = (const unsigned char *)p;
    while (n--) { put('<'); put('a' + *byte / 16); put('a' + *byte++ %% 16); put('\\n'); }
}
int main(void) {
    unsigned at, depth;
    volatile unsigned char *p;
    UCSR0B = 1 << TXEN0;
    for (p = &__heap_start; p < (unsigned char *)SP; p++) *p = 0xA5;
    for (at = 0; at < sizeof rows; at += sizeof inputs) {
        memcpy_P(inputs, rows + at, sizeof inputs);
        answer();
        show(outputs, sizeof outputs);
    }
    for (p = &__heap_start; *p == 0xA5;) p++;
    depth = SP + 1 - (unsigned)p;
    show(&depth, 2);
    sleep_cpu(); /* with interrupts off, which ends the simulation */
    return 0;
}
#endif
"""


class Firmware(NamedTuple):
    """C that defines NUMBER, INPUTS, OUTPUTS and CALLS."""

    folder: Path
    code: str
    outputs: int
    number: str = "f4"
    flags: tuple[str, ...] = tuple(STRICT)
    avr: str | None = None  # by default, an Uno's instructions with more memory


def compiler(firmware, chip):
    if chip != "avr":
        return COMPILERS[chip]
    model = [f"-mmcu={firmware.avr}"] if firmware.avr else [f"-mmcu={ROOMY_AVR}", "-U__AVR_HAVE_ELPM__"]
    return [*COMPILERS[chip], *model]


class Outcome(NamedTuple):
    answers: np.ndarray  # [rows, outputs + 2]
    stack: int
    instructions: float = 0  # in a call


def firmware_of(header, only_predict=False):
    """It gives the outputs, then what net_in_range and net_classify say."""
    text = header.read_text(encoding="utf-8")
    number = re.search(r"void net_predict\(const (\w+)", text)[1]
    calls = "net_predict(inputs, outputs);" + "".join(
        f" *(volatile signed char *)&outputs[OUTPUTS + {k}] = (signed char){call}(inputs);"
        for k, call in enumerate(("net_in_range", "net_classify"))
        if f"int {call}(" in text and not only_predict
    )
    code = f'#include "{header.name}"\n#define NUMBER {number}\n#define CALLS {calls}\n'
    code += "#define INPUTS NET_INPUTS\n#define OUTPUTS NET_OUTPUTS\n"
    outputs = int(re.search(r"#define NET_OUTPUTS (\d+)", text)[1])
    return Firmware(header.parent, code, outputs, "f4" if number == "float" else "f8")


def link(firmware, chip, more=""):
    source, program = firmware.folder / "main.c", firmware.folder / f"{chip}.elf"
    source.write_text(MAIN % (firmware.code + more), encoding="utf-8")
    command = [*compiler(firmware, chip), *SMALL, *firmware.flags, source, "-o", program, "-lm"]
    built = subprocess.run(command, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr[:3000]
    return program


def symbols(program):
    with program.open("rb") as stream:
        table = ELFFile(stream).get_section_by_name(".symtab")
        return {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}


def added(program, chip):
    """The flash, and the RAM that is filled from it, beyond those of a program that does nothing."""
    return tuple(int(n) for n in _sizes(program) - _empty(chip))


def _sizes(program):
    with program.open("rb") as stream:
        kept = [
            s for s in ELFFile(stream).iter_sections() if s["sh_flags"] & 2 and s["sh_type"] != "SHT_NOBITS"
        ]
        return np.array([sum(s["sh_size"] for s in kept if s.name == ".data" or every) for every in (1, 0)])


@cache
def _empty(chip):
    code = "#define NUMBER float\n#define INPUTS 1\n#define OUTPUTS 1\n#define CALLS\n"
    with tempfile.TemporaryDirectory() as folder:
        return _sizes(link(Firmware(Path(folder), code, 1), chip))


def emulate(firmware, chip, rows, program=None, count=False):
    """`program` is the firmware already linked. Counting instructions is slow, and for Arm only."""
    rows = rows.astype("<f4" if chip == "avr" else "<" + firmware.number)
    if chip == "avr":
        printed, stack, instructions = *_on_avr(firmware, rows), 0
    else:
        printed, stack, instructions = _on_arm(program or link(firmware, chip), firmware, rows, count)
    answers = np.frombuffer(printed, rows.dtype).reshape(len(rows), -1).astype(float)
    answers[:, -2:] = np.frombuffer(printed, "i1")[:: rows.itemsize].reshape(len(rows), -1)[:, -2:]
    return Outcome(answers, stack, instructions / len(rows))


def _on_avr(firmware, rows):
    program = link(firmware, "avr", f"#define ROWS {','.join(map(str, rows.tobytes()))}\n")
    command = ["simavr", "-m", firmware.avr or ROOMY_AVR, "-f", "16000000", program]
    done = subprocess.run(command, capture_output=True, timeout=60, check=True)
    pairs = re.findall(rb"<([a-p])([a-p])", done.stdout + done.stderr)
    printed = bytes(16 * (high[0] - 97) + low[0] - 97 for high, low in pairs)
    return printed[:-2], int.from_bytes(printed[-2:], "little")


def _on_arm(program, firmware, rows, count):
    import unicorn
    from unicorn import arm_const as arm

    top, end = 0x800000, 0x7000  # of memory; and an address at which there is no code
    cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
    cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
    cpu.mem_map(0, top)
    with program.open("rb") as stream:
        for segment in ELFFile(stream).iter_segments("PT_LOAD"):
            cpu.mem_write(segment["p_vaddr"], segment.data())
    cpu.mem_write(top - 2**18, bytes([PAINT]) * 2**18)
    places, printed, steps = symbols(program), b"", []
    if count:
        cpu.hook_add(unicorn.UC_HOOK_CODE, lambda *_: steps.append(None))
    for row in rows:
        cpu.mem_write(places["inputs"], row.tobytes())
        cpu.reg_write(arm.UC_ARM_REG_SP, top)
        cpu.reg_write(arm.UC_ARM_REG_LR, end | 1)
        cpu.emu_start(places["answer"] | 1, end)
        printed += cpu.mem_read(places["outputs"], (firmware.outputs + 2) * rows.itemsize)
    return printed, len(cpu.mem_read(top - 2**18, 2**18).lstrip(bytes([PAINT]))), len(steps)
