"""What a whole core promises, whatever the host sends and however it stalls.

These proofs are bounded: they hold for the stated cycles from power-up. To spend those well, a
core starts with neurons committed, and the solver chooses what they hold. Each has a Cover, which
shows that the bound leaves time for the thing to happen.
"""

import numpy as np
import pytest
from amaranth import Assert, Assume, Cat, Const, Cover, Module, Mux, Signal
from amaranth.lib import data

from gatelearn.hdl.core import Core
from gatelearn.hdl.pipeline import delayed
from gatelearn.hdl.protocol import Command, Image, Op, Status
from gatelearn.hdl.rbf.datapath import result_cycle
from gatelearn.hdl.rbf.ecf import EcfConfig
from gatelearn.hdl.rbf.zisc import ZiscConfig
from tests.formal.prover import assume_handshake, keeps_handshake, prove

TINY = dict(length=1, lanes=1, category_bits=2, backlog=1)
RECORDS, PROTOTYPES = "*.judge?.records", "*.row?.prototypes.ram"
long = pytest.mark.long


@pytest.fixture(params=["bmc", pytest.param("cover", marks=long)])
def mode(request):
    return request.param


class Bench:
    def __init__(self, config, prototypes):
        entries = np.zeros((len(prototypes), config.entry_words), np.uint32)
        entries[:, 0] = prototypes
        self.m = Module()
        self.m.submodules.core = self.core = Core(config, Image({}, entries))
        self.config = config
        self.started = delayed(self.m, Const(1))

    def record(self, neuron):
        slot, row = divmod(neuron, self.config.rows)
        port = self.core.engine.datapath.judges[row].records.read_port(domain="comb")
        self.m.d.comb += port.addr.eq(slot)
        return data.View(self.config.record, port.data)

    def only_lessons(self):
        """Every word is a LEARN header, whose low byte also serves as any vector."""
        self.m.d.comb += Assume(data.View(Command, self.core.commands.payload).op == Op.LEARN)

    def check(self, mode, scans=1, more=0, arbitrary=(RECORDS, PROTOTYPES)):
        """For long enough that a command can come in, and cause this many scans in turn."""
        core, config = self.core, self.config
        depth = 14 + scans * (config.scan_cycles(config.neurons) + result_cycle(config)) + more
        inputs = [core.commands.valid, core.commands.payload, core.replies.ready]
        prove(self.m, inputs, depth=depth, mode=mode, arbitrary=arbitrary)


def test_the_answer_is_the_best_neuron_ties_included(mode):
    # Any query is as far from two of these, and 20 and 30 tie with the rest as well.
    prototypes = [10, 30, 30, 50]
    bench = Bench(ZiscConfig(**TINY, neurons=4, rows=2), prototypes)
    m, commands, replies = bench.m, bench.core.commands, bench.core.replies
    sent, received = Signal(2), Signal(2)
    query, first_word = Signal(8), Signal(32)
    m.d.comb += Assume((commands.valid == (sent < 2)) & replies.ready)
    with m.If(sent == 0):
        m.d.comb += Assume(commands.payload == Command.const({"op": Op.RECOGNIZE}).as_value())
    with m.If(commands.valid & commands.ready):
        m.d.sync += sent.eq(sent + 1), query.eq(commands.payload)
    with m.If(replies.valid):
        m.d.sync += received.eq(received + 1), first_word.eq(replies.payload)

    layout = bench.config.answer
    answer = data.View(layout, Cat(first_word, replies.payload)[: layout.size])
    ranks, best, disputed = [], Signal(2 + 2 + 8 + 1), 0
    for neuron, prototype in enumerate(prototypes):
        record, distance = bench.record(neuron), abs(query - prototype)[:8]
        fires = distance < record.field
        ranks.append(Cat(Const(neuron, 2), record.category, distance, ~fires))
        disputed |= fires & (record.category != answer.category)
    m.d.comb += best.eq(
        Cat(
            answer.neuron[:2],
            answer.category[:2],
            answer.distance[:8],
            answer.status == Status.UNKNOWN,
        )
    )
    with m.If(replies.valid & (received == 1)):
        m.d.comb += [
            Assert(Cat(best == rank for rank in ranks).any()),
            Assert(Cat(best <= rank for rank in ranks).all()),
            Assert((answer.status == Status.UNCERTAIN) == disputed),
            Cover(answer.neuron == 3),
        ]
    bench.check(mode, arbitrary=[RECORDS])


def test_a_zisc_field_never_grows(mode):
    bench = Bench(ZiscConfig(**TINY, neurons=3, rows=1), [0, 0])
    bench.only_lessons()
    for neuron in range(2):
        field = bench.record(neuron).field
        before = delayed(bench.m, field)
        with bench.m.If(bench.started):
            bench.m.d.comb += Assert(field <= before), Cover(field < before)
    bench.check(mode, scans=2)


def test_shrinking_never_widens_a_zisc_field_whatever_the_floor():
    m = Module()
    _, field, floor = inputs = [Signal(16, name=name) for name in "dfm"]
    shrunk, _ = ZiscConfig(length=256, neurons=1, contexts=True).shrink(m, *inputs)
    field, floor = delayed(m, field), delayed(m, floor)
    m.d.comb += Assert(shrunk <= field), Assert(shrunk >= Mux(floor < field, floor, field))
    prove(m, inputs, depth=2)


@pytest.mark.parametrize("rule", [ZiscConfig, EcfConfig])
def test_a_full_array_commits_nothing(mode, rule):
    bench = Bench(rule(**TINY, neurons=1, rows=1), [0])
    bench.only_lessons()
    m, status, category = bench.m, bench.core.engine.status, bench.record(0).category
    before = delayed(m, category)
    with m.If(bench.started):
        m.d.comb += Assert((status.count == 1) & (category == before)), Cover(status.missed != 0)
    bench.check(mode, more=4)


def test_the_replies_keep_the_handshake(mode):
    bench = Bench(ZiscConfig(**TINY, neurons=2, rows=1), [0])
    core = bench.core
    assume_handshake(bench.m, core.commands)
    keeps_handshake(bench.m, core.replies)
    keeps_handshake(bench.m, core.engine.replies)
    bench.m.d.comb += Cover(core.engine.replies.valid & ~core.engine.replies.ready)
    bench.check(mode, more=2)
