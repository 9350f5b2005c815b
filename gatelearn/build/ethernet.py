"""What `build` and `verify` do for a core on Ethernet."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from ipaddress import AddressValueError, IPv4Address
from pathlib import Path
from typing import Any, Unpack

from gatelearn.boards import flow, sizing, udp_link
from gatelearn.boards.catalog import Board, Device
from gatelearn.boards.ethernet import OnEthernet, socket_of
from gatelearn.boards.pll import Pll
from gatelearn.build import bitstreams
from gatelearn.build.request import CoreRequest
from gatelearn.hdl.config import Area, CoreConfig
from gatelearn.hdl.protocol import Op
from gatelearn.hdl.udp import wire
from gatelearn.hdl.udp.wire import Addresses
from gatelearn.sim.fpga import Fpga
from gatelearn.sim.network import Network
from gatelearn.sim.phy import Phy

EXTRA_LUTS, BLOCK_BYTES, OUTBOX_BLOCKS = 2900, 2048, 1
# Of a device's usual budget. In a fuller one, the PHY's 125 MHz is hard to meet.
BUDGET_SHARE = 0.86


def parse_addresses(address: str | None, host: str | None) -> Addresses:
    if not (address and host):
        raise ValueError(
            "--bus udp needs the board's own --address IP:PORT, and the --host IP that it answers"
        )
    board, port = udp_link.split_address(address)
    try:
        return Addresses(IPv4Address(board), port, IPv4Address(host))
    except AddressValueError as error:
        raise ValueError(f"--address and --host take IPv4 addresses, in numbers: {error}") from None


def _extra(buffer: int) -> Area:
    """What a bridge with a buffer of this size takes beyond the UART's, which `sizing` counts."""
    return Area(EXTRA_LUTS, buffer // BLOCK_BYTES + OUTBOX_BLOCKS)


@dataclass(frozen=True)
class _BesideBridge(Board):
    """What the bridge leaves of a board."""

    buffer: int = wire.SMALL_BUFFER_BYTES

    @cached_property
    def device(self) -> Device:
        whole = super().device
        size = Area(*map(operator.sub, whole.size, _extra(self.buffer)))
        budget = round(BUDGET_SHARE * whole.lut_budget) - EXTRA_LUTS
        return whole._replace(size=size, lut_budget=budget)


def choose(board: Board, request: CoreRequest, luts: int | None = None) -> CoreConfig:
    """The smallest shape that delivers about as much as the fastest that fits."""
    buffer = wire.SMALL_BUFFER_BYTES
    while True:
        given = {field.name: getattr(board, field.name) for field in fields(board)}
        room = _BesideBridge(**given, buffer=buffer)
        free = luts is None and not set(sizing.SHAPE) <= set(request.fixed)
        most = room.device.lut_budget if free else luts and max(1, luts - EXTRA_LUTS)
        fastest = request.for_board(room, most)
        if wire.buffer_bytes(fastest) <= buffer:
            break
        buffer = wire.buffer_bytes(fastest)

    def rate(config: CoreConfig) -> float:
        return udp_link.matches_per_second(config, board.device.clock_mhz * 1e6)

    area = sizing.area(fastest)
    no_larger = [fastest] + [
        shape
        for shape in fastest.shapes()
        if all(getattr(shape, name) == value for name, value in request.fixed.items())
        and all(ours <= its for ours, its in zip(sizing.area(shape), area, strict=True))
    ]
    rates = {shape: rate(shape) for shape in no_larger}
    enough = max(rates.values()) / sizing.NEAR
    return min((shape for shape in rates if rates[shape] >= enough), key=sizing.area)


def on_udp(
    board: Board,
    request: CoreRequest,
    addresses: Addresses,
    out: Path | None = None,
    *,
    luts: int | None = None,
    force: bool = False,
    **options: Unpack[flow.Options],
) -> bitstreams.Facts:
    socket_of(board)
    config = choose(board, request, luts)
    if say := options.get("say"):
        bridge = sizing.describe(_extra(wire.buffer_bytes(config)))
        say(f"Ethernet adds about {bridge} to this:")

    def facts(mhz: float) -> bitstreams.Facts:
        return {
            "bus": "udp",
            "address": f"{addresses.board}:{addresses.port}",
            "host": str(addresses.host),
            "mac": addresses.mac.to_bytes(6).hex(":"),
            "link_matches_per_second": udp_link.matches_per_second(config, mhz * 1e6),
        }

    def source(pll: Pll) -> OnEthernet:
        return OnEthernet(board, config, addresses)

    return bitstreams.on_link(board, request, config, source, facts, out, force, **options)


def simulated_link(fpga: Fpga, config: CoreConfig, record: Mapping[str, Any]) -> udp_link.UdpLink:
    """A new host at the RGMII pins of a build."""
    # The pins are silent while the core works through a frame of commands with no reply.
    longest = max(map(config.cycles_at_most, (Op.LEARN, Op.WRITE)))
    patience = config.patience + wire.commands_per_frame(2) * longest + wire.LARGE_BUFFER_BYTES
    addresses = parse_addresses(record["address"], record["host"])
    return udp_link.UdpLink(Network(Phy(fpga, addresses, record["clock_mhz"] * 1e6, patience)))
