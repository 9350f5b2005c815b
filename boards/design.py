"""One top through the tools: synthesis, placements and a bitstream, each kept in the cache."""

import gzip
import json
import math
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from amaranth import Elaboratable

from gatelearn.hdl.config import Area
from gatelearn.host import cache, process, yowasp

from . import carry_chains, floorplan, output_registers, retiming, routing
from .catalog import Board
from .pll import Pll
from .sizing import check_fits
from .timing import Timing, judge

# Without this, Yosys wraps each block RAM in logic for collisions that never happen.
BEFORE_SYNTHESIS = "proc; memory_nordff"
# ABC9's usual steps, told that a wire takes 1 ns and not 0.3, or it builds logic six LUTs deep.
ECP5_MAPPING = "scratchpad -set abc9.script +&scorr;&sweep;&dc2;&dch,-f;&if,-W,1000;&mfs"

LOGS = {"top.rpt": "yosys.log", "top.tim": "nextpnr.log", "report.json": "report.json"}
NETLIST = "routed.json.gz"
STALLED = "stalled.txt"
CONFIGURATIONS = {"ice40": "top.asc", "ecp5": "top.config"}
CELLS = {
    "ice40": ("ICESTORM_LC", "ICESTORM_RAM", "ICESTORM_SPRAM", "ICESTORM_DSP"),
    "ecp5": ("TRELLIS_COMB", "DP16KD", None, "MULT18X18D"),
}


class Missed(RuntimeError):
    """A clock other than the core's was not met, so the placement is of no use."""


@dataclass(frozen=True)
class Placement:
    folder: Path
    seed: int
    timing: Timing
    area: Area


class Design:
    """A top elaborated for `pll`. It is synthesised at most once, however many seeds are tried."""

    def __init__(
        self, board: Board, top: Elaboratable, pll: Pll, adjustable: bool, scratch: Path
    ) -> None:
        self._board, self._family, self._pll = board, board.device.family, pll
        self._dials = retiming.Dials(self._family)
        platform = board.platform()
        if adjustable:
            platform.get_dial = self._dials.get_dial
        inferring = board.infer_dsps and self._family == "ice40" and board.device.size.dsps > 0
        self._plan = platform.prepare(
            top,
            emit_src=False,
            script_after_read=BEFORE_SYNTHESIS + f"; {ECP5_MAPPING}" * (self._family == "ecp5"),
            synth_opts=board.device.synthesis + " -dsp" * inferring,
        )
        self.ports = {port: pin for port, pin, _ in platform.iter_port_constraints_bits()}
        commands = json.loads(self._plan.files["build_top.json"])["commands"]
        self._synthesise, self._route, self._pack = commands[:3]
        self._work, self._pinned = Path(tempfile.mkdtemp(dir=scratch)), False

    def place(self, seed: int, options: Sequence[str], say: Callable[[str], None]) -> Placement:
        """`options` are nextpnr's. With no `--placer` among them, the design decides."""
        options = [*options, "--seed", str(seed), "--freq", f"{self._pll.mhz:.3f}"]
        options += ["--timing-allow-fail", "--report", "report.json", "--write", "routed.json"]
        tools = [version(f"yowasp-{tool}") for tool in ("yosys", f"nextpnr-{self._family}")]
        steps = (output_registers, carry_chains, floorplan) * (self._family == "ecp5")
        rewriting = [Path(str(module.__file__)).read_bytes() for module in steps]
        key = [self._plan.digest().hex(), rewriting, *options, *tools]
        folder = cache.cached("placement", key, lambda kept: self._place(options, say, kept))
        if (folder / STALLED).exists():
            raise routing.Stalled(f"{(folder / STALLED).read_text()} (the logs are in {folder})")

        report = json.loads((folder / "report.json").read_text())
        used = {cell: count["used"] for cell, count in report["utilization"].items()}
        area = Area(*(used.get(cell, 0) for cell in CELLS[self._family]))
        check_fits(self._board, area)  # nextpnr lets a 12F grow to the size of a 25F
        fmax_mhz = self._core_fmax(report["fmax"], folder)
        timing = judge(self._board.device, fmax_mhz, folder / CONFIGURATIONS[self._family])
        return Placement(folder, seed, timing, area)

    def finish(self, placement: Placement, pll: Pll) -> Path:
        """The bitstream at this clock. The netlist and the logs lie beside it."""
        levels = self._dials.levels(pll.mhz / self._pll.mhz)
        key = [placement.folder.name, pll, levels, Path(retiming.__file__).read_bytes()]
        name = f"top{self._board.bitstream_suffix}"

        def make(kept: Path) -> None:
            configuration = CONFIGURATIONS[self._family]
            design = retiming.retimed_netlist(
                placement.folder / NETLIST, self._family, self._pll, pll, levels
            )
            text = json.dumps(design).encode()
            _keep_netlist(text, kept)
            if self._family == "ecp5":
                placed = (placement.folder / configuration).read_text()
                (self._work / configuration).write_text(
                    retiming.retimed_ecp5(placed, design, self._pll, pll)
                )
            else:
                (self._work / "routed.json").write_bytes(text)
                tool, *options = self._route
                part = options[: options.index("--json")]
                rest = f"--json routed.json --no-pack --no-place --no-route --asc {configuration}"
                self._tool(tool, *part, *rest.split())
            self._tool(*self._pack)
            shutil.copy(self._work / name, kept)
            for log in LOGS.values():
                shutil.copy(placement.folder / log, kept)

        return cache.cached("bitstream", key, make) / name

    def _core_fmax(self, clocks: dict[str, dict[str, float]], folder: Path) -> float:
        """nextpnr works the core's clock out from the PLL's dividers, which checks ours."""
        ours = [
            name
            for name, clock in clocks.items()
            if math.isclose(clock["constraint"], self._pll.mhz, rel_tol=0.002)
        ]
        if not ours:
            raise RuntimeError(f"nextpnr timed no clock of {self._pll.mhz:g} MHz")
        for name, clock in clocks.items():
            if ours != [name] and clock["achieved"] < clock["constraint"]:
                reached = f"{clock['achieved']:.4g} MHz of {clock['constraint']:.4g}"
                raise Missed(f"the clock {name} reached {reached} (the logs are in {folder})")
        return min(clocks[name]["achieved"] for name in ours)

    def _place(self, options: list[str], say: Callable[[str], None], kept: Path) -> None:
        try:
            if not (self._work / "top.json").exists():
                self._plan.extract(self._work)
                self._tool(*self._synthesise)
                if self._family == "ecp5":
                    self._pinned = self._rewrite(self._work / "top.json")
            # Round pinned RAMs the usual placer tears the control logic apart, and this does not.
            if self._pinned and "--placer" not in options:
                options = [*options, "--placer", "static"]
            tool, *usual = (word for word in self._route if word != "--quiet")
            yowasp.run(tool, [*usual, *options], self._work, watch=routing.Watcher(say))
        except routing.Stalled as stall:
            (kept / STALLED).write_text(str(stall))
        except process.ToolError as error:
            # An assertion is the tool's own fault, and hangs on the details of one netlist.
            remedy = "; another --rows or --lanes may avoid it" if "Assert" in str(error) else ""
            raise process.ToolError(f"{error}{remedy} (the logs are in {kept})") from None
        else:
            shutil.copy(self._work / CONFIGURATIONS[self._family], kept)
            _keep_netlist((self._work / "routed.json").read_bytes(), kept)
        finally:
            for name, kept_name in LOGS.items():
                if (self._work / name).exists():
                    shutil.copyfile(self._work / name, kept / kept_name)

    def _rewrite(self, netlist: Path) -> bool:
        """Returns whether it has been given a floorplan."""
        design, device = json.loads(netlist.read_bytes()), self._board.device
        top = design["modules"]["top"]
        output_registers.absorb(top)
        carry_chains.open_ends(top)
        pinned = device.die and floorplan.pin_rams(top["cells"], device.die, device.size.luts)
        netlist.write_text(json.dumps(design))
        return bool(pinned)

    def _tool(self, tool: str, *args: str) -> None:
        yowasp.run(tool, args, self._work)


def _keep_netlist(text: bytes, folder: Path) -> None:
    (folder / NETLIST).write_bytes(gzip.compress(text, compresslevel=3, mtime=0))
