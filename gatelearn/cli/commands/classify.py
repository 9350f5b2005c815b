from pathlib import Path
from typing import Annotated, Any

import typer

from .. import parameters, running
from ..console import AsJson, On, report, say
from ..table_options import TableOptions, with_table_options


@with_table_options
def classify(
    source: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")],
    table: Annotated[Path, typer.Argument(help="Samples, one a row; or a recording.")],
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="CSV", help="Write the answers here.")
    ] = None,
    on: On = "golden",
    settings: parameters.Settings = None,
    check: running.Check = False,
    waveform: running.Waveform = None,
    as_json: AsJson = False,
    *,
    options: TableOptions,
) -> None:
    """Label each row of a table, and score the answers if it has labels.

    A model that learnt from speech also labels a recording, with times.

    \b
    Examples: gatelearn classify vowels.npz test.csv --on verilator
              gatelearn classify vowels.npz speech.wav
    """
    import gatelearn
    from gatelearn.files.tables import write_csv
    from gatelearn.speech.audio import is_audio

    running.protect([source, table], out, waveform)
    model = gatelearn.load(source)
    parameters.apply(model, parameters.parse(settings), on)

    facts: dict[str, Any] = {"accuracy": None}
    columns: dict[str, list[Any]]
    if is_audio(table):
        from gatelearn.speech.transcribe import transcribe

        with running.watched("recognising", None, on, check, waveform):
            spans = transcribe(model, table)
        columns = {name: [getattr(s, name) for s in spans] for name in ("start", "end", "label")}
        lines = [f"{span.start:.3f}\t{span.end:.3f}\t{span.label}" for span in spans]
    else:
        samples = running.table_for(model, table, options)
        with running.watched("recognising", len(samples.features), on, check, waveform):
            seen = model.recognize(samples.features) if hasattr(model, "recognize") else None
            guesses = seen.label if seen else model.predict(samples.features)
        columns = {"label": guesses.tolist(), **({"status": seen.status.tolist()} if seen else {})}
        lines = list(map(str, columns["label"]))
        if samples.labels is not None:
            truth = running.like_labels(model, samples.labels)
            right = guesses.astype(str) == truth if truth.dtype.kind == "U" else guesses == truth
            facts["accuracy"] = float(right.mean())
            score = f"accuracy {facts['accuracy']:.2%}"
            if seen:
                facts["strict_accuracy"] = float((right & (seen.status == "identified")).mean())
                score += f"; {facts['strict_accuracy']:.2%} counting only the identified"
            say(score)

    facts["cycles"] = getattr(model, "cycles_", None)
    if facts["cycles"] is not None:
        say(f"{facts['cycles']:,} cycles" + ", equal to the golden model" * check)
    if out:
        write_csv(out, columns)
        lines = [f"{out}: {len(lines):,} answers"]
    report({"labels": columns.pop("label"), **columns, **facts}, "\n".join(lines), as_json)
