"""Run `gatelearn bench` on the headline builds, and rewrite their tables and plot in the docs.

    python benchmarks/rivals.py [PRESET ...] [--tables-only | --processors-only]

A bitstream that is not in the cache is built first, which takes half an hour for an 85F. Presets
that are not named keep their last results.
"""

import argparse
import json
from typing import Any, NamedTuple

from page import DOCS, rewrite

from gatelearn.bench import bus, core, cortex, host, links, vexriscv
from gatelearn.bench.chips import NM500
from gatelearn.bench.compare import Results, compare
from gatelearn.bench.plot import draw
from gatelearn.bench.table import count, describe, markdown, si
from gatelearn.bench.workload import Workload
from gatelearn.boards.catalog import find_board
from gatelearn.build.request import CoreRequest
from gatelearn.cli.console import say
from gatelearn.host.atomic import replacing

RESULTS = DOCS / "results" / "rivals.json"
PLOT = DOCS / "figures" / "rate.png"


class Preset(NamedTuple):
    board: str
    neurons: int
    length: int
    bits: int = 8


PRESETS = {
    "ecpix5": Preset("ecpix5", 1024, 26),
    "ecpix5-4": Preset("ecpix5", 1024, 26, bits=4),
    "ecpix5-long": Preset("ecpix5", 1024, 256),
    "85f": Preset("ulx3s-85f", 1024, 26),
    "85f-many": Preset("ulx3s-85f", 12_000, 26),
    "25f": Preset("ulx3s-25f", 1024, 26),
    "ice": Preset("icebreaker", 256, 26),
    "ice-many": Preset("icebreaker", 4000, 26),
}
# The first of these that has been measured is shown in full, and plotted.
FEATURED = ("ecpix5", "25f", "ice")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", metavar="PRESET", help=", ".join(PRESETS))
    parser.add_argument("--tables-only", action="store_true", help="measure nothing")
    parser.add_argument(
        "--processors-only", action="store_true", help="build nothing, and measure those two again"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.presets) - set(PRESETS):
        parser.error(f"there is no preset {min(unknown)}")

    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    chosen = [] if arguments.tables_only else arguments.presets or list(PRESETS)
    featured = next((name for name in FEATURED if name in (*results, *chosen)), None)
    for name in chosen:
        sizes = PRESETS[name]._asdict()
        board = sizes.pop("board")
        request = CoreRequest("zisc", None, sizes)
        if arguments.processors_only:
            remeasure_processors(results[name], request)
        else:
            results[name] = compare(request, find_board(board), sweep=name == featured, say=say)
        with replacing(RESULTS) as file:
            file.write(json.dumps(results, indent=1).encode() + b"\n")

    measured = [results[name] for name in PRESETS if name in results]
    rewrite("cores", cores(measured))
    rewrite("delivered", delivered(measured))
    rewrite("rivals", rivals(measured))
    if featured:
        rewrite("featured", describe(results[featured]))
        if "sweep" in results[featured]:
            draw(results[featured], PLOT)


def remeasure_processors(results: Results, request: CoreRequest) -> None:
    """Their cycles hang on the model alone, and not on the shape of the core."""
    workload = Workload.made_up(request.estimator, request.config)
    clock_mhz = results["bitstream"]["clock_mhz"]
    fresh = [vexriscv.measure(workload, clock_mhz), cortex.measure(workload)]
    others = [
        each for each in results["contenders"] if each["name"] not in (vexriscv.NAME, cortex.NAME)
    ]
    merged = [*others, *(each.as_json() for each in fresh)]
    results["contenders"] = sorted(merged, key=lambda each: each["source"] == "timed")


def cores(measured: list[Results]) -> str:
    def row(results: Results) -> list[str]:
        built, ours = results["bitstream"], contender(results, core.NAME)
        return [
            *title(results),
            "{rows} x {lanes} x {queries}".format(**results["config"]),
            *(count(built[name]) for name in ("luts", "ram_blocks", "clock_mhz")),
            count(ours["cycles_per_match"]),
            si(ours["matches_per_second"]),
            count(ours["cycles_per_learn"]),
            si(ours["lessons_per_second"]),
            si(ours["latency_seconds"], "s"),
        ]

    header = ["Board", "Neurons x length", "Rows x lanes x queries", "LUTs", "RAM blocks", "MHz"]
    header += ["Match cycles", "Matches/s", "Lesson cycles", "Lessons/s", "Latency"]
    return markdown(header, map(row, measured), labels=3)


def delivered(measured: list[Results]) -> str:
    def row(results: Results) -> list[str]:
        ours, from_c, serial = (contender(results, n) for n in (core.NAME, bus.NAME, links.UART))
        rates = (si(each["matches_per_second"]) for each in (ours, from_c, serial))
        return [*title(results), *rates, f"{results['bitstream']['baud']:,}"]

    header = ["Board", "Neurons x length", "At the ports", "From C on VexRiscv", "UART", "Baud"]
    rows = [row(each) for each in measured if "baud" in each["bitstream"]]
    return markdown(header, rows, 2) if rows else "The builds above were measured without these."


def rivals(measured: list[Results]) -> str:
    names = [NM500.name, cortex.NAME, vexriscv.NAME]
    names += ["scikit-learn, nearest only", "FAISS, nearest only", host.SIMD]

    def row(results: Results) -> list[str]:
        ours = contender(results, core.NAME)["matches_per_second"]
        rates = (contender(results, name)["matches_per_second"] for name in names)
        return [*title(results), *(f"{si(rate)} ({times(ours / rate)})" for rate in rates)]

    return markdown(["Board", "Neurons x length", *names], map(row, measured), labels=2)


def contender(results: Results, name: str) -> dict[str, Any]:
    return next(each for each in results["contenders"] if each["name"] == name)


def title(results: Results) -> list[str]:
    size = f"{results['neurons']:,} x {results['config']['length']}"
    bits = results["config"].get("bits", 8)
    return [results["bitstream"]["board"], size + f" of {bits} bits" * (bits < 8)]


def times(ratio: float) -> str:
    return f"{float(f'{ratio:.2g}'):,g}x"


if __name__ == "__main__":
    main()
