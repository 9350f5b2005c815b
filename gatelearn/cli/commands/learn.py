from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from .. import parameters, running
from ..console import AsJson, On, report, say
from ..table_options import TableOptions, with_table_options


@with_table_options
def learn(
    table: Annotated[Path, typer.Argument(help="Samples, one a row, with their labels.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="MODEL", help="A .npz or .knf.")],
    name: Annotated[
        str | None,
        typer.Option("--model", help="zisc (the default), ecf, lvq, darn, ntuple, comb or mlp."),
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--from", metavar="MODEL", help="Go on from this saved model.")
    ] = None,
    on: On = "golden",
    neurons: Annotated[int | None, typer.Option(help="At most this many.")] = None,
    settings: parameters.Settings = None,
    check: running.Check = False,
    waveform: running.Waveform = None,
    as_json: AsJson = False,
    *,
    options: TableOptions,
) -> None:
    """Learn a table, or go on learning from one.

    \b
    Examples: gatelearn learn vowels.csv --model zisc -o vowels.npz --on verilator --check
              gatelearn learn more.csv --from vowels.npz -o vowels.npz
    """
    import gatelearn
    from gatelearn.files.tables import read_table

    running.protect([table], out)
    running.protect([table, out, source or out], waveform)
    model = gatelearn.load(source) if source else gatelearn.model_class(name or "zisc")()
    if name not in (None, model.name()):
        raise ValueError(f"{source} holds a {model.name()} model, not {name}; leave out --model")
    given = parameters.parse(settings) | ({} if neurons is None else {"neurons": neurons})
    parameters.apply(model, given, on)

    if source:
        if not hasattr(model, "partial_fit"):
            raise ValueError(f"{model.name()} cannot go on; teach it old and new samples at once")
        if "scale" in given:
            raise ValueError("the scale is fixed by the first fit; leave out --from to change it")
        samples = running.table_for(model, table, options)
        if samples.labels is None:
            raise ValueError(f"{table} has no labels to learn; name their column with --label")
        labels = running.like_labels(model, samples.labels)
        if labels.dtype.kind == "U":
            model.categories_ = model.categories_.astype(str)
    else:
        samples = read_table(table, options)
        say(samples.summary)
        labels = running.typed(samples.labels)
        if samples.front_end and "scale" in model.get_params().keys() - given.keys():
            model.set_params(scale="shared")  # or the noisy high cepstra would count double

    steps = len(labels) * getattr(model, "passes", 1)
    with running.watched("learning", steps, on, check, waveform):
        (model.partial_fit if source else model.fit)(samples.features, labels)
    if not source:
        model.front_end_, model.table_ = samples.front_end, asdict(samples.layout)
    model.save(out)

    facts = {"model": model.name(), "file": str(out), "samples": len(labels)}
    facts |= {"classes": len(model.classes_), "cycles": getattr(model, "cycles_", None)}
    text = f"{out}: {model.name()} learnt {len(labels):,} samples of {facts['classes']:,} classes"
    if hasattr(model, "prototypes_"):
        facts |= {"neurons": len(model.prototypes_), "missed": model.missed_}
        text += f" with {facts['neurons']:,} neurons"
    if facts["cycles"] is not None:
        text += f", in {facts['cycles']:,} cycles"
    report(facts, text + ", equal to the golden model" * check, as_json)
