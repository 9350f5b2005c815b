from dataclasses import replace

import pytest

from gatelearn.boards import sizing
from gatelearn.boards.catalog import BOARDS
from gatelearn.build.request import QUICK_LUTS, CoreRequest
from gatelearn.hdl.rbf.lvq import LvqConfig
from gatelearn.hdl.rbf.zisc import ZiscConfig

ICEBREAKER, ULX3S = BOARDS["icebreaker"], BOARDS["ulx3s-25f"]


def zisc(neurons, **fields):
    return ZiscConfig(length=26, neurons=neurons, **fields)


def fits(config, luts, size):
    needed = sizing.area(config)
    return needed.luts <= luts and all(n <= s for n, s in zip(needed, size, strict=True))


@pytest.mark.parametrize("board", [ICEBREAKER, BOARDS["ulx3s-12f"], ULX3S], ids=lambda b: b.name)
def test_no_shape_that_fits_is_much_faster_than_the_one_chosen(board):
    device = board.device
    chosen = sizing.fastest(board, zisc(300), luts=device.lut_budget)
    assert chosen.family == device.family
    assert fits(chosen, device.lut_budget, device.size)
    faster = [s for s in chosen.shapes() if 1.05 * s.cycles_per_match < chosen.cycles_per_match]
    roomy = min(device.lut_budget, sizing.CROWDED * device.size.luts - sizing.STORE_LUTS)
    assert faster and not any(fits(shape, roomy, device.size) for shape in faster)


def test_what_is_fixed_is_kept_even_if_no_usual_shape_has_it():
    assert sizing.fastest(ULX3S, zisc(1024), {"lanes": 11}).lanes == 11
    chosen = sizing.fastest(ULX3S, zisc(1024), {"rows": 3, "lanes": 5, "queries": 1})
    assert (chosen.rows, chosen.lanes, chosen.queries) == (3, 5, 1)


@pytest.mark.parametrize("board", [ICEBREAKER, ULX3S], ids=lambda b: b.name)
def test_the_capacity_fits_and_a_tenth_more_does_not(board):
    most = sizing.capacity(board, zisc, 65_535)
    assert sizing.fastest(board, zisc(most)).neurons == most
    with pytest.raises(sizing.TooLarge, match=f"{board.name} has room for"):
        sizing.fastest(board, zisc(most * 11 // 10))


def test_only_the_flash_can_put_a_baked_model_in_spram():
    assert sizing.fastest(ICEBREAKER, zisc(2000), baked=True).spram
    with pytest.raises(sizing.TooLarge):
        sizing.fastest(replace(ICEBREAKER, flash=False), zisc(2000), baked=True)


@pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)
def test_every_board_has_a_default_core_that_is_useful_and_quick_to_build(board):
    config = CoreRequest().for_board(board)
    assert config.neurons >= 256
    assert sizing.area(config).luts <= QUICK_LUTS
    assert board.device.clock_mhz * 1e6 / config.cycles_per_match > 3e5 / 32  # the UART


def test_a_shape_that_crowds_the_part_is_taken_only_if_no_other_fits():
    board = BOARDS["icebreaker"]
    config = LvqConfig(length=32, neurons=2048, inputs=784, coefficient_bits=4)
    assert sizing.whole_area(board, sizing.fastest(board, config)).luts < 4900
    assert sizing.fastest(board, zisc(4000)).neurons == 4000


@pytest.mark.parametrize(
    ("board", "neurons", "length", "bits", "shape"),
    [
        ("ecpix5", 1024, 26, 8, "26 x 26 x 3"),
        ("ecpix5", 1024, 26, 4, "27 x 26 x 5"),
        ("ulx3s-25f", 1024, 26, 8, "7 x 26 x 3"),
        ("icebreaker", 256, 26, 8, "1 x 26 x 1"),
        ("icebreaker", 4000, 26, 8, "4 x 2 x 2"),
    ],
)
def test_the_benchmarks_measure_the_default_shapes(board, neurons, length, bits, shape):
    config = ZiscConfig(length=length, neurons=neurons, bits=bits)
    assert sizing.shape_of(sizing.fastest(BOARDS[board], config)) == shape


def test_a_faster_grade_aims_higher():
    assert [BOARDS[name].device.clock_mhz for name in ("ulx3s-85f", "ecpix5")] == [120, 168]


def test_the_ram_for_long_vectors_is_counted_as_yosys_maps_it():
    config = ZiscConfig(length=256, neurons=1024, rows=9, lanes=64, queries=2, family="ecp5")
    assert config.area().ram_blocks == 176


def test_a_quick_build_never_costs_room(monkeypatch):
    monkeypatch.setattr("gatelearn.build.request.QUICK_LUTS", 100)
    assert CoreRequest().for_board(ULX3S).neurons == 1024


def test_a_family_gets_the_shape_of_the_first_of_its_parts_that_has_room():
    assert CoreRequest().for_family("ice40") == (CoreRequest().for_board(ICEBREAKER), ICEBREAKER)
    large = CoreRequest("zisc", None, {"neurons": 6000})
    assert large.for_family("ecp5")[1].name == "ulx3s-45f"
    with pytest.raises(sizing.TooLarge, match=r"no ice40 part .* holds [\d,]+ neurons"):
        large.for_family("ice40")


def test_settings_reach_the_model_or_the_core():
    request = CoreRequest(
        "zisc", None, {"norm": "both", "contexts": True, "max_field": 9, "length": 3}
    )
    assert (request.config.norm, request.config.contexts, request.config.length) == (
        "both",
        True,
        3,
    )
    assert (request.estimator.norm, request.estimator.max_field) == ("l1", 9)
