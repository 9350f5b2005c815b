"""The worked example of the docs. `python -m tests.golden.darn_example` draws its figure again."""

from pathlib import Path

import numpy as np

from gatelearn import DARN
from gatelearn.golden.darn import recall_layer

FIGURE = Path(__file__).parents[2] / "docs" / "models" / "darn-example.svg"
LESSONS = {0b11_11_00_00: "A", 0b11_10_00_01: "A", 0b11_11_10_10: "B"}
QUERY = 0b11_01_00_11
LOCATIONS = {"00": 0, "01": 2, "10": 1, "11": 3}
LAYERS = [range(4), range(4, 6), range(6, 7)]
SYMBOLS = {1: "1", -1: "0", 0: "U"}
BOX, PITCH, RISE = 36, 180, 130


def learnt(on="golden"):
    model = DARN(2, counter_bits=4, encoding="binary", wiring="ordered", balance=False, scale=None)
    return model.set_params(on=on).fit([[byte] for byte in LESSONS], list(LESSONS.values()))


def tables(model, pyramid):
    """Each cell's counters that are not zero."""
    cells = model.counters_[pyramid].tolist()
    return [{name: cell[at] for name, at in LOCATIONS.items() if cell[at]} for cell in cells]


def drawing():
    """Pyramid A recalling the query, from the bottom up."""
    model = learnt()
    signals = [1 if bit == "1" else -1 for bit in f"{QUERY:08b}"]
    sources = [(PITCH * (i // 2 + 0.5) + BOX * (2 * (i % 2) - 1), 430) for i in range(8)]
    parts = [_text(360, 478, f"the byte {QUERY:08b}", 15)]
    parts += [_text(x, y + 20, SYMBOLS[s], 18) for (x, y), s in zip(sources, signals, strict=True)]
    for height, layer in enumerate(LAYERS):
        counters = model.counters_[:1, layer]
        outputs = recall_layer(counters, np.array([[signals]]), 2).ravel().tolist()
        top, tops = 345 - RISE * height, []
        for i, (cell, output) in enumerate(zip(layer, outputs, strict=True)):
            middle = PITCH * 2**height * (i + 0.5)
            for (x, y), side in zip(sources[2 * i : 2 * i + 2], (-1, 1), strict=True):
                parts.append(_line(x, y, middle + side * BOX, top + 50))
            inputs = "".join(SYMBOLS[s] for s in signals[2 * i : 2 * i + 2])
            parts += _cell(middle - 2 * BOX, top, tables(model, 0)[cell], inputs)
            parts.append(_text(middle - 52, top - 7, f"cell {cell}", 12))
            parts.append(_line(middle, top, middle, top - 14))
            parts.append(_text(middle, top - 19, SYMBOLS[output], 18))
            tops.append((middle, top - 38))
        signals, sources = outputs, tops
    head = 'xmlns="http://www.w3.org/2000/svg" viewBox="0 30 720 465" font-family="sans-serif"'
    paper = '<rect y="30" width="720" height="465" fill="white"/>'
    return "\n".join([f'<svg {head} text-anchor="middle">', paper, *parts, "</svg>\n"])


def _cell(left, top, table, inputs):
    for i, name in enumerate(LOCATIONS):
        addressed = all(given in ("U", bit) for given, bit in zip(inputs, name, strict=True))
        x, fill = left + BOX * i, "#ffdf8e" if addressed else "white"
        yield f'<rect x="{x:g}" y="{top}" width="{BOX}" height="50" fill="{fill}" stroke="black"/>'
        yield _text(x + BOX / 2, top + 23, f"{table[name]:+}" if name in table else "0", 16)
        yield _text(x + BOX / 2, top + 43, name, 11)


def _text(x, y, text, size):
    return f'<text x="{x:g}" y="{y:g}" font-size="{size}">{text}</text>'


def _line(x1, y1, x2, y2):
    return f'<path d="M{x1:g} {y1:g}L{x2:g} {y2:g}" stroke="black"/>'


if __name__ == "__main__":
    FIGURE.write_text(drawing())
