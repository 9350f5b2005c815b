"""The order of neurons: preferred ones first, then by distance, category and index."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data

from ..lib.pipeline import exceeds


def _rank(match: data.View) -> Value:
    """One number, so that a carry alone chooses."""
    return Cat(match.category, match.distance, ~match.preferred, ~match.found)


def better_of(m: Module, earlier: data.View, later: data.View) -> data.View:
    """Two matches as one. `earlier` has the lower indices, so it keeps a tie."""
    merged, ahead = Signal.like(earlier, name="merged"), exceeds(_rank(earlier), _rank(later))
    m.d.comb += merged.eq(Mux(ahead, later, earlier))
    # A row's number is a constant, and Yosys would turn a Mux of it into a reset, which is slow.
    change = (earlier.address.row ^ later.address.row) & ahead.replicate(len(later.address.row))
    m.d.comb += merged.address.row.eq(earlier.address.row ^ change)

    clash = earlier.preferred & later.preferred & (earlier.category != later.category)
    tally = earlier.tally + later.tally
    m.d.comb += [
        merged.found.eq(earlier.found | later.found),
        merged.preferred.eq(earlier.preferred | later.preferred),
        merged.disputed.eq(earlier.disputed | later.disputed | clash),
        merged.tally.eq(tally[:-1] | tally[-1].replicate(len(merged.tally))),
    ]
    return merged
