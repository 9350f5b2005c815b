"""A link to the core's Verilog under cocotb, on Icarus or on Verilator, through its pins alone."""

import os
import subprocess
import sys
from multiprocessing import Pipe
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np

from gatelearn.hdl.config import CoreConfig
from gatelearn.hdl.protocol import LinkError, Words
from gatelearn.host import simulators, yowasp
from gatelearn.host.cache import cached
from gatelearn.host.extras import needing

from .simulation import hung, portable_core

with needing("cocotb"):
    from cocotb_tools import config as cocotb_config
    from find_libpython import find_libpython

Command = list[str | Path]

# Icarus records a waveform only if the Verilog asks for it.
RECORDER = """
module recorder;
  initial begin $dumpfile("waveform.vcd"); $dumpvars(0, top); end
endmodule
"""
VERILATOR_RUNTIME = ("verilated", "verilated_threads", "verilated_vpi", "verilated_dpi")
# How long a simulator may take to finish once it has been told to, in seconds.
EXIT_SECONDS = 5


def _icarus(verilog: str, folder: Path, recording: bool) -> Command:
    simulators.find("iverilog")
    (folder / "top.v").write_text(verilog + RECORDER * recording)
    simulators.run("iverilog", ["-g2005", "-o", "top.vvp", "top.v"], folder)
    return ["vvp", "-n", "-m", cocotb_config.lib_entry("vpi", "icarus"), "top.vvp"]


def _verilator(verilog: str, folder: Path, recording: bool) -> Command:
    libraries = cocotb_config.libs_dir
    main = cocotb_config.share_dir / "lib" / "verilator" / "verilator.cpp"

    def make(build: Path) -> None:
        (build / "top.v").write_text(verilog)
        options = ["--vpi", "--public-depth", "1", "--no-timing", "-Wno-fatal", "-Wno-lint"]
        options += ["--trace"] * recording
        simulators.run("verilator", ["--cc", *options, "--top-module", "top", "top.v"], build)
        # As one unit and without make, which is quicker and allows spaces in paths.
        root = Path(simulators.run("verilator", ["--getenv", "VERILATOR_ROOT"]).strip())
        runtime = [*VERILATOR_RUNTIME, *["verilated_vcd_c"] * recording]
        sources = [*(f"{name}.cpp" for name in runtime), *sorted(build.glob("obj_dir/*.cpp")), main]
        (build / "unit.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
        flags = ["-std=c++17", "-w", "-pthread", "-rdynamic", "-DVM_VPI=1", "-Iobj_dir"]
        flags += [f"-DVM_TRACE={int(recording)}", f"-DVM_TRACE_VCD={int(recording)}"]
        flags += [f"-I{root / 'include'}", f"-I{root / 'include' / 'vltstd'}"]
        link = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lcocotbvpi_verilator"]
        simulators.run("c++", [*flags, "unit.cpp", *link, "-o", "top"], build)

    tools = simulators.find("verilator"), simulators.find("c++"), libraries, main.read_bytes()
    program = cached("cocotb", [verilog, recording, tools], make) / "top"
    return [program, *["--trace", "--trace-file", "waveform.vcd"] * recording]


def _environment() -> dict[str, str]:
    libpython = find_libpython()
    if libpython is None:
        raise LinkError("cocotb needs a Python with a shared libpython; run on verilator instead")
    return simulators.environment() | {
        "GPI_USERS": f"{libpython};{cocotb_config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "COCOTB_TOPLEVEL": "top",
        "COCOTB_TEST_MODULES": f"{__name__}_bench",
        "COCOTB_TRUST_INERTIAL_WRITES": "0",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
    }


class CocotbLink:
    """`stalls` is the chance, in each cycle, that the host offers no word or takes none."""

    def __init__(
        self,
        config: CoreConfig,
        stalls: float = 0,
        seed: int = 0,
        waveform: Path | None = None,
        simulator: Literal["icarus", "verilator"] = "icarus",
    ) -> None:
        builders = {"icarus": _icarus, "verilator": _verilator}
        if simulator not in builders:
            raise ValueError(f"simulator must be icarus or verilator, not {simulator!r}")
        self.config = config
        self._scratch = TemporaryDirectory(prefix="gatelearn-")
        folder = Path(self._scratch.name)
        if waveform:
            waveform.touch()
            (folder / "waveform.vcd").symlink_to(waveform.resolve())
        verilog = yowasp.to_verilog(portable_core(config), "top")
        command = builders[simulator](verilog, folder, waveform is not None)

        self._log = folder / "log"
        self._bench, far_end = Pipe()
        with far_end, self._log.open("w") as log:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                env=_environment(),
                stdin=far_end.fileno(),
                stdout=log,
                stderr=log,
            )
        self._bench.send((stalls, seed, config.patience))

    def exchange(self, commands: Words, reply_words: int, cycles: int) -> Words:
        expected = len(commands) * reply_words
        sent, replies = self._call("exchange", commands.ravel().tolist(), expected)
        if (sent, len(replies)) != (commands.size, expected):
            raise hung(self.config, sent, len(replies))
        return np.array(replies, np.uint32).reshape(len(commands), reply_words)

    def interrupt(self, commands: Words, cycles: int) -> None:
        """Send `commands` and take no reply; after `cycles`, reset the core for one clock."""
        self._call("interrupt", commands.ravel().tolist(), cycles)

    def close(self) -> None:
        self._bench.close()
        try:
            self._process.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._scratch.cleanup()

    def _call(self, *request: object) -> Any:
        if self._bench.closed:
            raise LinkError("the simulation is closed")
        try:
            self._bench.send(request)
            return self._bench.recv()
        except (EOFError, OSError):
            self._process.wait()
            lines = self._log.read_text(errors="replace").strip().splitlines()
            complaint = [line for line in lines if "Error" in line] or lines or ["no message"]
            raise LinkError(f"the cocotb simulation stopped: {complaint[-1].strip()}") from None
