import math
import shlex
import sys
import time
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from gatelearn.host.atomic import is_stream, replacing
from gatelearn.host.outputs import claim

from .. import own_files
from ..console import AsJson, Force, report, say
from ..parameters import Settings, apply, parse, spell
from ..search_options import SearchOptions, with_search_options
from ..speech_options import listed
from ..table_options import TableOptions, with_table_options
from .learn import learn

TRIALS, PAGE, MODEL = "trials.json", "front.html", "model.npz"


@with_table_options
@with_search_options
def explore(
    table: Annotated[Path, typer.Argument(help="Labelled samples. Keep your test set out of it.")],
    board: Annotated[str, typer.Option(help="One that gatelearn boards lists, or FILE.py:CLASS.")],
    accuracy: Annotated[
        float | None,
        typer.Option(min=0, max=100, help="Choose the smallest that reaches this: 0.95."),
    ] = None,
    rate: Annotated[
        float | None, typer.Option(min=0, help="Choose one with this many matches a second.")
    ] = None,
    luts: Annotated[int | None, typer.Option(min=1, help="Choose one no larger.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="DIR", help="[default: TABLE-BOARD]")
    ] = None,
    models: Annotated[str | None, typer.Option(help="Try only these, as lvq,zisc.")] = None,
    settings: Settings = None,
    minutes: Annotated[float, typer.Option(min=0, help="Search for no longer.")] = 2,
    trials: Annotated[int, typer.Option(min=1, help="Try no more models.")] = 256,
    force: Force = False,
    as_json: AsJson = False,
    *,
    search: SearchOptions,
    options: TableOptions,
) -> None:
    """Find the cores that nothing beats in accuracy, LUTs, RAM and cycles, for your data.

    It tries models, neurons, bits, norms, projections and shapes. Given --accuracy, --rate or
    --luts, it chooses one, saves its model, and prints the command that builds it. Run it again to
    search further.

    Example: gatelearn explore letters.csv --board icebreaker --accuracy 0.9
    """
    deadline = time.monotonic() + 60 * minutes
    from gatelearn.boards.catalog import find_board
    from gatelearn.boards.timing import default_clock_mhz
    from gatelearn.study import exploration, front_report
    from gatelearn.study.search import Search, Task

    clock_mhz = default_clock_mhz(find_board(board).device)
    choosing = (accuracy, rate, luts) != (None, None, None)
    if choosing and is_stream(table):
        raise ValueError("the chosen model reads the table again, so give a file and not a pipe")
    out = out or Path(f"{table.stem}-{board.rpartition(':')[2]}")
    for name, kind in (TRIALS, own_files.TRIALS), (PAGE, own_files.FRONT):
        claim(out / name, kind, force=force, inputs=[table], parents=True)
    fixed = parse(settings)
    rows, cepstra = search.rows(table, options)
    blanks = _blanks(listed(models) or exploration.candidates(), fixed, rows, cepstra)
    space = exploration.Space(blanks, rows, fixed)

    def task(draw: int) -> tuple[Task, str]:
        # `learn` takes the rows in the table's order, so the trials do too.
        folds, held = search.held_out(rows, draw)
        in_order = [(train[train.argsort()], test) for train, test in folds]
        return Task(blanks, rows, in_order, board, exploration.Shapes(board)), held

    first, held = task(0)
    out.mkdir(parents=True, exist_ok=True)
    job = Search(first, out / TRIALS, force)
    say(f"searching {', '.join(blanks)}, on {len(first.folds)} folds of held-out {held}")
    with search.running(job, "explore", trials) as (starmap, advance):
        job.run(space, trials, search.seed, starmap, advance, ("bytes", "luts"), deadline)

    cores = exploration.front(job.scored.values(), board)
    found: dict[str, Any] = {"front": cores, "choice": None, "build": None, "file": None}
    found |= {"board": board, "clock_mhz": clock_mhz, "trials": len(job.scored), "held_out": held}
    found |= {"estimated": [*exploration.COSTS[:-1], "matches_per_second"], "page": str(out / PAGE)}
    verdict = ""
    try:
        if choosing:
            share = accuracy / 100 if accuracy and accuracy > 1 else accuracy
            chosen = partial(
                exploration.choose, accuracy=share, rate=rate or 0, luts=luts or math.inf
            )
            found["front"] = cores = exploration.confirmed(job.scored.values(), task(1)[0], chosen)
            choice = chosen(cores)
            _learn(table, options, blanks[choice["model"]], choice, out / MODEL, force)
            build = _build_command(board, choice, out)
            found |= {"choice": choice, "build": build, "file": str(out / MODEL)}
            score, size, _, _, speed, _, model = front_report.cells(choice)
            verdict = (
                f"\n\nThe choice is {model}: {score}, about {size} LUTs and {speed} matches a "
            )
            verdict += f"second. To build it:\n{build}"
    finally:
        with replacing(out / PAGE) as file:
            facts = found | {"table_name": table.name, "folds": len(first.folds)}
            file.write(front_report.page(facts).encode())
    text = f"{front_report.summary(cores)}\n{out / PAGE} has a plot, and all {len(cores):,} cores."
    report(found, text + verdict, as_json)


def _blanks(names: list[str], fixed: dict[str, Any], rows: Any, cepstra: bool) -> dict[str, Any]:
    """Each takes those of the `fixed` parameters that it has."""
    from gatelearn.study import estimators, exploration

    if unknown := set(names) - set(known := exploration.candidates()):
        raise ValueError(f"explore cannot try {min(unknown)!r}; choose from {', '.join(known)}")
    blanks = {name: estimators.make(name, {}, cepstra=cepstra) for name in names}
    if unknown := set(fixed).difference(*(blank.get_params() for blank in blanks.values())):
        raise ValueError(f"none of {', '.join(names)} has a parameter {min(unknown)}")
    given = {"classes": len(set(rows.labels.tolist()))} | fixed
    for blank in blanks.values():
        apply(blank, {key: given[key] for key in given if key in blank.get_params()}, "golden")
    return blanks


def _learn(
    table: Path, options: TableOptions, blank: Any, choice: dict[str, Any], out: Path, force: bool
) -> None:
    from gatelearn.study.estimators import unusual

    settings = shlex.split(spell(unusual(blank) | choice["parameters"]))[1::2]
    with redirect_stdout(sys.stderr):
        learn(
            table=table,
            name=choice["model"],
            out=out,
            settings=settings,
            force=force,
            **vars(options),
        )


def _build_command(board: str, choice: dict[str, Any], out: Path) -> str:
    places = ["--board", board, "--from", str(out / MODEL), "--out", str(out / "build")]
    return f"gatelearn build {shlex.join(places)} {spell(choice['shape'])}"
