"""Building for Ethernet."""

import json
import re

import pytest
from amaranth_boards.colorlight_5a75b_r7_0 import Colorlight_5A75B_R70Platform
from amaranth_boards.ecpix5 import ECPIX585Platform

from gatelearn.boards import sizing, udp_link
from gatelearn.boards.catalog import BOARDS
from gatelearn.boards.ethernet import SOCKETS, socket_of
from gatelearn.build import ethernet, verification
from gatelearn.build.request import CoreRequest

COLORLIGHT = BOARDS["colorlight-5a-75b-v8.2"]


@pytest.mark.parametrize(
    ("name", "platform"),
    [("colorlight-5a-75b-v7.0", Colorlight_5A75B_R70Platform), ("ecpix5", ECPIX585Platform)],
)
def test_the_pins_are_those_that_amaranth_boards_has(name, platform):
    signals = platform().resources["eth_rgmii", 0].ios
    theirs = {re.sub("ctrl", "ctl", pin.name): " ".join(pin.ios[0].names) for pin in signals}
    assert SOCKETS[name].pins.items() <= (theirs | {"rst_n": theirs["rst"]}).items()


def test_a_board_with_no_socket_is_refused():
    with pytest.raises(ValueError, match="ecpix5"):
        socket_of(BOARDS["icebreaker"])


@pytest.mark.parametrize(
    ("address", "host", "named"),
    [
        (None, "192.0.2.1", "--address IP:PORT"),
        ("192.0.2.50:4000", None, "--host IP"),
        ("192.0.2.50", "192.0.2.1", "and a port"),
        ("board:4000", "192.0.2.1", "in numbers"),
        ("192.0.2.50:4000", "192.0.2.0/24", "in numbers"),
    ],
)
def test_both_addresses_must_be_given_in_full(address, host, named):
    with pytest.raises(ValueError, match=named):
        ethernet.parse_addresses(address, host)


def test_a_core_is_no_larger_than_the_wire_can_use():
    request = CoreRequest(settings={"neurons": 16})
    chosen, fastest = ethernet.choose(COLORLIGHT, request), request.for_board(COLORLIGHT)
    assert sizing.area(chosen).luts < sizing.area(fastest).luts
    assert udp_link.matches_per_second(chosen, 130e6) > 3.5e6


def test_a_core_leaves_the_router_room_beside_the_bridge():
    config = ethernet.choose(COLORLIGHT, CoreRequest(settings={"neurons": 1024}))
    assert sizing.area(config).luts + ethernet.EXTRA_LUTS < 0.75 * COLORLIGHT.device.size.luts


def test_a_core_leaves_the_bridge_its_ram():
    with pytest.raises(sizing.TooLarge, match="room for 47 RAM blocks"):
        ethernet.choose(COLORLIGHT, CoreRequest(settings={"neurons": 4096}))


@pytest.mark.long
def test_a_build_meets_all_three_clocks_and_agrees_at_its_pins(tmp_path):
    request = CoreRequest(settings={"neurons": 32, "length": 8, "rows": 1, "lanes": 2})
    addresses = ethernet.parse_addresses("198.51.100.7:9", "198.51.100.8")
    facts = ethernet.on_udp(COLORLIGHT, request, addresses, tmp_path)
    assert 0.95 < facts["link_matches_per_second"] / facts["matches_per_second"] < 1
    clocks = json.loads((tmp_path / "report.json").read_text())["fmax"].values()
    met = {clock["constraint"] for clock in clocks if clock["achieved"] >= clock["constraint"]}
    assert len(clocks) == 3
    assert met >= {50, 125}
    report = verification.verify(tmp_path)
    assert report["agrees"], report["difference"]
    assert "it learns, loses power, and remembers" in report["passed"]
