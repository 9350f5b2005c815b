"""Draws waveform.svg from a simulation: two lessons that overlap, then three matches."""

from itertools import groupby
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from amaranth.sim import Simulator, SimulatorContext

from gatelearn import ZISC
from gatelearn.drivers.driver import commands
from gatelearn.drivers.packing import pack_bytes
from gatelearn.hdl.core import Core
from gatelearn.hdl.protocol import Command, Op

CYCLES = 96
Trace = dict[str, list[str]]


def simulate() -> Trace:
    known = np.repeat(np.arange(0, 130, 10)[:, None], 8, axis=1)
    model = ZISC(16, max_field=30, scale=None, rows=2, lanes=8).fit(known, np.arange(13) % 2)
    config = model.core_config(8)
    core = Core(config, model.image(config))
    vectors = pack_bytes(np.repeat(np.array([[200], [11], [201], [50], [90]], np.uint8), 8, axis=1))
    sent = np.vstack([commands(Op.LEARN, 2, vectors[:2]), commands(Op.RECOGNIZE, 0, vectors[2:])])
    words = [
        (int(w), "" if i else Op(Command.from_bits(int(w)).op).name[0])
        for c in sent
        for i, w in enumerate(c)
    ]
    datapath, trace = core.engine.datapath, Trace()
    step = datapath.scanner.step

    async def host(sim: SimulatorContext) -> None:
        sim.set(core.replies.ready, 1)
        for _ in range(CYCLES):
            sim.set(core.commands.valid, bool(words))
            sim.set(core.commands.payload, words[0][0] if words else 0)
            taken = words and sim.get(core.commands.ready)
            slot = str(sim.get(step.visit.address.slot))
            seen = {
                "command word": (words.pop(0)[1] or "v") if taken else "",
                "slot scanned": slot * bool(sim.get(step.visit.occupied)),
                "slot stored": slot * sim.get(step.visit.store),
                "result ready": " " * sim.get(datapath.results.valid),
                "neurons": str(sim.get(datapath.room.count)),
                "reply word": "a" * sim.get(core.replies.valid),
            }
            for name, value in seen.items():
                trace.setdefault(name, []).append(value)
            await sim.tick()

    simulator = Simulator(core)
    simulator.add_clock(1e-8)
    simulator.add_testbench(host)
    simulator.run()
    return trace


def draw(trace: Trace, path: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gatelearn", "font.size": 8})
    figure, axes = plt.subplots(figsize=(11, 2.6), layout="constrained")
    for level, (name, values) in enumerate(trace.items()):
        axes.hlines(level + 0.3, 0, CYCLES, "0.3", linewidth=0.8)
        cycle = 0
        for value, run in groupby(values) if name == "neurons" else ((v, [v]) for v in values):
            width = len(list(run))
            if value:
                axes.barh(level, width, 0.6, cycle, color="#dbe9f6", edgecolor="0.3", linewidth=0.8)
                axes.text(cycle + width / 2, level, value, ha="center", va="center")
            cycle += width
    axes.set(xlim=(0, CYCLES), xlabel="clock cycle", yticks=range(len(trace)), yticklabels=trace)
    axes.invert_yaxis()
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw(simulate(), Path(__file__).with_suffix(".svg"))
