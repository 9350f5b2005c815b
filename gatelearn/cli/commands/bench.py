from pathlib import Path
from typing import Annotated, Literal

import typer

from gatelearn.host.outputs import claim

from .. import own_files, running
from ..console import AsJson, Force, progress, report, say
from ..core_options import CoreOptions, with_core_options
from ..table_options import TableOptions, with_table_options

PICTURES = (".png", ".svg", ".pdf")


@with_core_options
@with_table_options
def bench(
    table: Annotated[
        Path | None, typer.Argument(help="With --from: samples to ask that model about.")
    ] = None,
    board: Annotated[
        str | None, typer.Option(help="Use the clock of its bitstream, built unless it is cached.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw rate against neurons, as .png, .svg or .pdf."),
    ] = None,
    *,
    core: CoreOptions,
    luts: Annotated[int | None, typer.Option(min=1, help="As for build.")] = None,
    clock: Annotated[float | None, typer.Option(metavar="MHZ", help="As for build.")] = None,
    seed: Annotated[int, typer.Option(help="As for build.")] = 1,
    seeds: Annotated[int, typer.Option(help="As for build.")] = 1,
    placer: Annotated[
        Literal["heap", "sa", "static"] | None, typer.Option(help="As for build.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
    options: TableOptions,
) -> None:
    """Set a core's cycles and rates beside the ZISC chips, small processors and this machine.

    It also gives the rate from C over the bus, and through a UART and Ethernet.
    With no --board nothing is built, so what is simulated has cycles and no rate.

    \b
    Examples: gatelearn bench --neurons 1024 --length 26
              gatelearn bench --board icebreaker --neurons 256 --plot rate.png
              gatelearn bench --from vowels.npz test.csv
    """
    if bool(table) != bool(core.source):
        raise ValueError("a model and its samples go together: gatelearn bench --from MODEL TABLE")
    if not board and (plot or luts or clock is not None):
        raise ValueError("--plot, --luts and --clock are about a bitstream; add --board")
    if plot and plot.suffix.lower() not in PICTURES:
        raise ValueError(f"cannot draw {plot}; end its name with {' or '.join(PICTURES)}")
    claim(plot, own_files.PLOT, force=force, inputs=[table, core.source])

    from gatelearn.bench.compare import compare
    from gatelearn.bench.table import describe
    from gatelearn.boards.catalog import find_board

    request = core.request()
    samples = running.table_for(request.estimator, table, options).features if table else None
    with progress("measuring"):
        results = compare(
            request,
            find_board(board) if board else None,
            samples,
            sweep=bool(plot),
            luts=luts,
            clock_mhz=clock,
            seed=seed,
            seeds=seeds,
            placer=placer,
            say=say,
        )
    report(results, describe(results), as_json)
    if plot:
        from gatelearn.bench.plot import draw

        draw(results, plot)
