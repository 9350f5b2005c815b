import re

import pytest

from gatelearn.boards.pll import Ecp5Pll, Ice40Pll
from gatelearn.host import yowasp


@pytest.mark.parametrize(("reference", "mhz"), [(12, 42), (12, 81), (12, 37.5), (100, 55)])
def test_ice40_settings_are_those_of_icepll(reference, mhz, tmp_path):
    pll = Ice40Pll.at_most(reference, mhz)
    printed = yowasp.run("icepll", ["-i", str(reference), "-o", str(pll.mhz)], tmp_path)
    theirs = re.findall(r"^(DIV[RFQ]|FILTER_RANGE): +(\d+)", printed, re.MULTILINE)
    assert pll.parameters == {name: int(value) for name, value in theirs}


@pytest.mark.parametrize(("reference", "mhz"), [(25, 100), (25, 90), (25, 125), (100, 140)])
def test_ecp5_makes_the_clocks_that_ecppll_can(reference, mhz, tmp_path):
    printed = yowasp.run("ecppll", ["-i", str(reference), "-o", str(mhz)], tmp_path)
    theirs = float(re.findall(r"clkout0 frequency: ([\d.]+)", printed)[0])
    assert Ecp5Pll.at_most(reference, mhz).mhz == theirs == mhz


@pytest.mark.parametrize(("kind", "reference"), [(Ice40Pll, 12), (Ecp5Pll, 25), (Ecp5Pll, 100)])
def test_a_clock_is_never_faster_than_asked_and_seldom_much_slower(kind, reference):
    for mhz in (24.1, 41.3, 77.7, 123.4):
        assert 0.98 * mhz < kind.at_most(reference, mhz).mhz <= mhz


@pytest.mark.parametrize("mhz", [15, 0, -1, float("nan")])
def test_a_clock_that_the_pll_cannot_make_is_refused(mhz):
    with pytest.raises(ValueError, match=r"at least 16\.125 MHz"):
        Ice40Pll.at_most(12, mhz)
