"""The boards that gatelearn knows, and how a user names another."""

import pkgutil
import runpy
from dataclasses import dataclass
from functools import cached_property
from inspect import isabstract, isclass
from typing import Any, NamedTuple

from amaranth.build import Platform

from gatelearn.hdl.config import Area, Family

from .pll import Ecp5Pll, Ice40Pll, Pll


class Icetime(NamedTuple):
    """An iCE40's second judge of timing, and what is done where it is not installed."""

    part: str
    margin: float  # the share taken off nextpnr's figure; benchmarks/timing.py measures it
    clock_mhz: float  # to aim for, with that margin


class Die(NamedTuple):
    """An ECP5, in tiles. RAM blocks come in fours, at each of these columns of each line."""

    width: int
    height: int
    columns: tuple[int, ...]
    lines: tuple[int, ...]


class Device(NamedTuple):
    family: Family
    synthesis: str  # options for Yosys's script of the family
    size: Area
    # Fuller than this, a design routes slowly and its clock suffers.
    lut_budget: int
    clock_mhz: float  # that a core is likely to reach
    spi_clock_mhz: float = 50  # of the stand-in for the chips
    icetime: Icetime | None = None
    die: Die | None = None


class Programmer(NamedTuple):
    tool: str
    to_sram: str  # its options; none if the board is wired only for its flash
    to_flash: str
    cables: tuple[str, ...] = ("",)  # tried in turn


DIE_25F = Die(72, 50, (4, 13, 22, 33, 42, 51, 60), (25, 37))
DIE_45F = Die(90, 71, (4, 13, 22, 31, 42, 51, 60, 69, 78), (10, 34, 58))
DIE_85F = Die(126, 95, (4, 13, 22, 31, 40, 49, 58, 69, 78, 87, 96, 105, 114), (22, 46, 70, 82))
# On the UP5K, a crowd of rarely used clock enables can leave nextpnr's placer with no solution.
# By the end of the part's name. The 12F is held to its rating, though nextpnr offers a 25F.
DEVICES = {
    "UP5K": Device(
        "ice40",
        "-device u -dffe_min_ce_use 4",
        Area(5_280, 30, 4, 8),
        4_900,
        42,
        24,
        Icetime("up5k", 0.1, 37.5),
    ),
    "HX8K": Device("ice40", "-device hx", Area(7_680, 32), 7_000, 81, 50, Icetime("hx8k", 0.1, 81)),
    "LP8K": Device("ice40", "-device lp", Area(7_680, 32), 7_000, 54, 50, Icetime("lp8k", 0.1, 54)),
    # It is an HX8K inside.
    "HX4K": Device("ice40", "-device hx", Area(3_520, 20), 3_520, 81, 50, Icetime("hx8k", 0.1, 81)),
    "12F": Device("ecp5", "-nowidelut", Area(12_000, 32, 0, 28), 12_000, 130),
    "25F": Device("ecp5", "-nowidelut", Area(24_288, 56, 0, 28), 20_500, 130, die=DIE_25F),
    "45F": Device("ecp5", "-nowidelut", Area(43_848, 108, 0, 72), 32_000, 130, die=DIE_45F),
    "85F": Device("ecp5", "-nowidelut", Area(83_640, 208, 0, 156), 62_000, 120, die=DIE_85F),
}
# An ECP5's clock, over that of the slowest grade.
SPEED_GRADES = {"7": 1.15, "8": 1.4}


def _pins(connector: str, names: str) -> tuple[str, ...]:
    return tuple(f"{connector}:{name}" for name in names.split())


@dataclass(frozen=True)
class Board:
    name: str
    platform_class: str  # "package.module:Class" or "file.py:Class"
    programmer: Programmer | None = None  # else the platform's own
    baud: int = 3_000_000  # the most that its USB bridge can do
    leds: tuple[tuple[str, int], ...] = (("led", 0), ("led", 1))  # running, busy
    button: str | None = None  # the resource that resets it, which is low while pressed
    flash: bool = True  # it keeps its model in the fourth megabyte of the flash that it starts from
    infer_dsps: bool = False  # on iCE40, make DSP blocks of the design's `*`; ECP5 always does
    pulled_up: tuple[tuple[str, str], ...] = ()
    spi_pins: tuple[str, ...] = _pins("pmod_0", "1 2 3 4")  # select, MOSI, MISO, clock

    def platform(self) -> Any:
        """A fresh one, since an Amaranth platform serves a single build. Its stubs are partial."""
        source, _, name = self.platform_class.rpartition(":")
        try:
            if source.endswith(".py"):
                platform = runpy.run_path(source)[name]
            else:
                platform = pkgutil.resolve_name(self.platform_class)
        except (ImportError, AttributeError, KeyError, ValueError) as error:
            raise ValueError(f"cannot load the platform {self.platform_class}: {error}") from None
        if not isclass(platform) or not issubclass(platform, Platform) or isabstract(platform):
            raise ValueError(f"{self.platform_class} is not an Amaranth platform class")
        return platform()

    @cached_property
    def part(self) -> str:
        return str(getattr(self.platform(), "device", "unnamed"))

    @cached_property
    def device(self) -> Device:
        part = self.part
        for ending, device in DEVICES.items():
            if part.startswith(("iCE40", "LFE5")) and part.endswith(ending):
                grade = SPEED_GRADES.get(getattr(self.platform(), "speed", ""), 1)
                return device._replace(clock_mhz=round(grade * device.clock_mhz))
        raise ValueError(f"the {part} is not supported; use an iCE40 or ECP5 {', '.join(DEVICES)}")

    @property
    def bitstream_suffix(self) -> str:
        return ".bin" if self.device.family == "ice40" else ".bit"

    def pll(self, mhz: float) -> Pll:
        platform = self.platform()
        if (platform.default_clk, 0) not in platform.resources:
            raise ValueError(f"{self.name} needs a default_clk on a pin, steady enough for a UART")
        kind = Ice40Pll if self.device.family == "ice40" else Ecp5Pll
        return kind.at_most(platform.default_clk_frequency / 1e6, mhz)


def _loader(*cables: str, to_flash: str = "") -> Programmer:
    return Programmer("openFPGALoader", "-m", f"-f --verify {to_flash}", cables)


def _ulx3s(size: int) -> Board:
    return Board(
        f"ulx3s-{size}f",
        f"amaranth_boards.ulx3s:ULX3S_{size}F_Platform",
        _loader("-b ulx3s"),
        button="button_pwr",
        # With its GPIO0 low, the ESP32 may restart the FPGA. That is pin L2 up to version 3.0.8,
        # and on 3.1.7 it is F1, which was its enable. A pull-up is harmless on either.
        pulled_up=(("esp32", "gpio0 en"),),
        spi_pins=_pins("gpio_0", "0+ 1+ 2+ 3+"),
    )


def _colorlight(version: str, platform_class: str) -> Board:
    """Its UART borrows the pins of the LED and of the button, whose capacitor slows the line."""
    programmer = _loader("-c ft232", to_flash="--unprotect-flash")
    name = f"colorlight-5a-75b-v{version}"
    return Board(name, platform_class, programmer, baud=9_600, leds=(), spi_pins=())


BOARDS = {
    board.name: board
    for board in (
        Board(
            "icebreaker",
            "amaranth_boards.icebreaker:ICEBreakerPlatform",
            Programmer("iceprog", "", ""),
            baud=12_000_000,
            button="button",
        ),
        Board(
            "hx8k",
            "amaranth_boards.ice40_hx8k_b_evn:ICE40HX8KBEVNPlatform",
            Programmer("iceprog", "-S", ""),
            flash=False,  # the jumpers that let its SRAM be programmed cut the flash off
            spi_pins=_pins("j_2", "9 10 11 12"),
        ),
        *map(_ulx3s, (12, 25, 45, 85)),
        Board(
            "ecpix5",
            "amaranth_boards.ecpix5:ECPIX585Platform",
            _loader("-c ft2232", "-c ft4232"),  # the USB bridges of r02 and of r03
            leds=(("rgb_led", 0), ("rgb_led", 1)),
        ),
        _colorlight("7.0", "amaranth_boards.colorlight_5a75b_r7_0:Colorlight_5A75B_R70Platform"),
        _colorlight("8.0", "gatelearn.boards.platforms:Colorlight5A75BV8"),
        _colorlight("8.2", "gatelearn.boards.platforms:Colorlight5A75BV8"),
    )
}


def find_board(name: str) -> Board:
    """A board of ours by its name, or anybody's by its platform class."""
    if name in BOARDS:
        return BOARDS[name]
    if versions := [known for known in BOARDS if known.startswith(f"{name}-v")]:
        raise ValueError(
            f"the versions of {name} differ in their pins; read yours from the board, and choose "
            f"from {', '.join(versions)}"
        )
    if ":" not in name:
        raise ValueError(
            f"there is no board {name!r}; choose from {', '.join(BOARDS)}, "
            "or name your own Amaranth platform as FILE.py:CLASS or MODULE:CLASS"
        )
    # Nothing is known of its USB bridge, and every bridge can do this rate; nor of its flash.
    return Board(name, name, baud=115_200, flash=False)
