from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ..console import AsJson, Force, progress, report, say
from ..core_options import CoreOptions, with_core_options

HEADLINE = """\
{bitstream}
  {size} at {clock_mhz:.5g} MHz; it could run at {fmax_mhz:.4g}, by {timed_by}
"""
ON_UART = """\
  a match in {cycles_per_match:g} cycles, {matches_per_second:,.0f} a second; \
the UART carries {uart_matches_per_second:,.0f} at {baud:,} baud
  a lesson in {cycles_per_learn:g} cycles, {lessons_per_second:,.0f} a second"""
ON_UDP = """\
  a match in {cycles_per_match:g} cycles, {matches_per_second:,.0f} a second; \
Ethernet delivers {link_matches_per_second:,.0f}
  a lesson in {cycles_per_learn:g} cycles, {lessons_per_second:,.0f} a second
  from {host}, use --on udp:{address}"""
ON_SPI = "  {config[neurons]:,} neurons, on SPI at up to {spi_mhz:g} MHz: {pins}"


@with_core_options
def build(
    board: Annotated[
        str, typer.Option(help="One that gatelearn boards lists, or your own as FILE.py:CLASS.")
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="[default: build/MODEL-BOARD]"),
    ] = None,
    *,
    core: CoreOptions,
    luts: Annotated[
        int | None, typer.Option(min=1, help="Take at most this many; fewer build sooner.")
    ] = None,
    app: Annotated[
        Literal["listener"] | None,
        typer.Option(help="listener learns and hears your words, with no computer."),
    ] = None,
    microphone: Annotated[
        Literal["i2s", "pdm"] | None, typer.Option(help="Of the listener. [default: i2s]")
    ] = None,
    bus: Annotated[
        Literal["uart", "udp", "spi"],
        typer.Option(help="udp is gigabit Ethernet; spi stands in for a CM1K or NM500 chip."),
    ] = "uart",
    address: Annotated[
        str | None, typer.Option(metavar="IP:PORT", help="The board's own, for --bus udp.")
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="IP", help="Of the one machine that it answers.")
    ] = None,
    flash: Annotated[
        bool | None,
        typer.Option(help="Keep the model in the board's flash. [default: on most boards]"),
    ] = None,
    baud: Annotated[
        int | None, typer.Option(help="[default: the most that board and clock allow]")
    ] = None,
    spi_clock: Annotated[
        float | None,
        typer.Option(metavar="MHZ", max=100, help="Of the client. [default: 4]"),
    ] = None,
    clock: Annotated[
        float | None,
        typer.Option(metavar="MHZ", help="The most to run at. [default: what is reached]"),
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the placer.")] = 1,
    seeds: Annotated[int, typer.Option(help="Place this many times, and keep the fastest.")] = 1,
    placer: Annotated[
        Literal["heap", "sa", "static"] | None,
        typer.Option(help="nextpnr's; by default static for a large array, and else heap."),
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Make a bitstream that meets timing, in the fastest shape that fits the board.

    \b
    Examples: gatelearn build --board icebreaker --model zisc --neurons 256 --length 26 --out ice
              gatelearn build --board ulx3s-25f --from vowels.npz --out vowels
              gatelearn build --board icebreaker --app listener --out listener
              gatelearn build --board ecpix5 --bus udp --address 192.0.2.50:4000 --host 192.0.2.1
    """
    from gatelearn.boards import sizing
    from gatelearn.boards.catalog import find_board
    from gatelearn.build import bitstreams, ethernet, listener
    from gatelearn.hdl.config import Area

    target = find_board(board)
    if flash is not None:
        target = replace(target, flash=flash)
    # Each kind of build takes some of these, and refuses the rest.
    given: dict[str, Any] = {"luts": luts, "model": core.model, "from": core.source, **core.given()}
    sizes = set(given)
    given |= {"baud": baud, "microphone": microphone, "spi-clock": spi_clock}
    given |= {"address": address, "host": host}
    common: dict[str, Any] = {"clock_mhz": clock, "seed": seed, "seeds": seeds, "placer": placer}
    common |= {"force": force, "say": say}
    with progress("building"):
        if app:
            given |= {"bus": bus != "uart" or None, "no-flash": flash is False or None}
            _only("--app listener", given, {"microphone", "baud"})
            facts = listener.build(target, out, microphone=microphone or "i2s", baud=baud, **common)
            summary = listener.SUMMARY
        elif bus == "spi":
            given |= {"model": None if core.model == "zisc" else core.model, "flash": flash or None}
            _only("--bus spi", given, {"neurons", "length", "rows", "spi-clock"})
            facts = bitstreams.spi_stand_in(
                target, out, spi_mhz=spi_clock, **core.given(), **common
            )
            summary = ON_SPI
        elif bus == "udp":
            _only("--bus udp", given, sizes | {"address", "host"})
            addresses = ethernet.parse_addresses(address, host)
            facts = ethernet.on_udp(target, core.request(), addresses, out, luts=luts, **common)
            summary = ON_UDP
        else:
            _only("--bus uart", given, sizes | {"baud"})
            facts = bitstreams.on_uart(target, core.request(), out, luts=luts, baud=baud, **common)
            summary = ON_UART
    size = sizing.describe(Area(*(facts[name] for name in Area._fields)))
    report(facts, (HEADLINE + summary).format(size=size, **facts), as_json)


def _only(kind: str, given: dict[str, Any], taken: set[str]) -> None:
    homes = {"microphone": "--app listener", "spi-clock": "--bus spi"}
    homes |= {"baud": "--bus uart", "address": "--bus udp", "host": "--bus udp"}
    for name, value in given.items():
        if value is None or name in taken:
            continue
        if name in homes:
            raise ValueError(f"--{name} goes with {homes[name]}")
        allowed = ", ".join(f"--{each}" for each in sorted(taken))
        raise ValueError(f"{kind} has a core of its own, and takes no {name}; it takes {allowed}")
