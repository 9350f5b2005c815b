"""scalar.c on a VexRiscv, its cycles counted in Verilator."""

import ctypes
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.ctypeslib import ndpointer

from gatelearn.host.cache import cached
from gatelearn.host.extras import needing
from gatelearn.sim.verilator import compiled

from .figures import Figures
from .program import HERE, Entries, Program, Request
from .workload import Workload

with needing("bench"):
    import pythondata_cpu_vexriscv

NAME = "C on VexRiscv"
# Code and neurons lie below the mailbox, with the stack; entries follow it.
MAILBOX, MAILBOX_BYTES = 1 << 25, 32
# Questions are asked until about this many bytes of prototypes would have been read.
BYTES_TO_COMPARE = 640_000
MIN_QUESTIONS, MAX_QUESTIONS = 6, 48
PATIENCE_PER_BYTE = 200
COMPILE = ["clang", "--target=riscv32", "-march=rv32im", "-mtune=rocket-rv32", "-ffreestanding"]
LINK = ["ld.lld", "--oformat=binary", "--image-base=0", "--section-start=.start=0", "-N"]


def _verilog() -> Path:
    """The package's default core: five stages, bypassing, and 4 kB of each cache."""

    def make(folder: Path) -> None:
        text = Path(pythondata_cpu_vexriscv.data_location, "VexRiscv.v").read_text()
        (folder / "top.v").write_text(text.replace("module VexRiscv", "module top"))

    return cached("verilog", [version("pythondata-cpu-vexriscv")], make) / "top.v"


class SoftCore(Program):
    """`cycles` are those of the last request."""

    name = NAME

    def __init__(self, workload: Workload) -> None:
        super().__init__(workload)
        flags = [*COMPILE, f"-DMAILBOX={MAILBOX}", "-c", "-o", "rival.o"]
        folder = self._compiled("scalar.c", flags, *LINK, "rival.o", "-o", "rival.bin")
        code = np.fromfile(folder / "rival.bin", np.uint8)
        self._memory = np.zeros(2 * MAILBOX, np.uint8)
        self._memory[: len(code)] = code
        self._run = compiled([_verilog()], HERE / "vexriscv.cpp").run
        self._run.argtypes = [ndpointer(np.uint32), ctypes.c_uint64, ctypes.c_uint64]
        self._run.restype = ctypes.c_uint64
        self.cycles = 0

    def serve(self, request: Request, entries: Entries) -> int:
        words = self._memory.view("<u4")
        words[MAILBOX // 4 :][:2] = request, len(entries)
        shared = self._memory[MAILBOX + MAILBOX_BYTES :][: entries.nbytes].view(entries.dtype)
        shared[:] = entries
        work = (len(entries) + 1) * (self._constants["CAPACITY"] + 32) * entries.itemsize
        self.cycles = self._run(words, len(words), PATIENCE_PER_BYTE * work)
        if not self.cycles:
            raise RuntimeError(f"{NAME} crashed or hung")
        entries[:] = shared
        return int(words[MAILBOX // 4])


def measure(workload: Workload, clock_mhz: float | None, learn: bool = True) -> Figures:
    affordable = BYTES_TO_COMPARE // (workload.neurons * workload.config.length)
    count = min(max(affordable, MIN_QUESTIONS), MAX_QUESTIONS)
    cpu = SoftCore(replace(workload, max_lessons=min(count, workload.max_lessons)))
    questions = cpu.answered(Request.MATCH, count)
    match, lesson = cpu.cycles / len(questions), None
    if learn and cpu.learns:
        cpu.serve(Request.LOAD, cpu.neurons(cpu.workload.pupil))
        cpu.serve(Request.LEARN, lessons := cpu.lessons())
        lesson = cpu.cycles / len(lessons)
        cpu.check_learnt()
    note = "its clock is assumed to be our bitstream's; it was not routed" if clock_mhz else ""
    return Figures(NAME, "simulated", match, lesson, match, clock_mhz, note)
