"""Which cores are worth building for a table on a board: what to try, and what nothing beats.

A trial is one model, whose accuracy is measured. Its shapes all give the same answers, so they
need no trial of their own: their areas are estimated, and their cycles follow from formulas.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..boards import sizing
from ..boards.catalog import find_board
from ..boards.timing import default_clock_mhz
from ..hdl.config import Area
from ..models.core import CoreClassifier
from ..models.rbf import ArrayClassifier
from ..models.registry import model_classes
from ..speech.corpus import Rows
from . import spaces
from .search import Task, Trial, evaluate

Core = dict[str, Any]

COSTS = (*Area._fields, "cycles_per_match")
# The neurons for each class, and the bits, of the arrays that are tried first.
FIRST_SIZES = ((16, 8), (4, 8), (4, 4))
MOST_NEURONS = 4096
BITS = (2, 3, 4, 5, 6, 8)
NORMS = ("l1", "l2")
PROJECTIONS = (4, 8, 12, 16, 24, 32, 48, 64)
# Longer vectors than this start out projected, since whole ones are slow to learn and seldom fit.
LONG, FIRST_PROJECTION = 128, 32
# The most trials that are scored again, once the search's time is up.
CONFIRMATIONS = 5


def candidates() -> list[str]:
    """The models that classify in a core."""
    kinds = model_classes().items()
    return sorted(
        name for name, kind in kinds if issubclass(kind, CoreClassifier) and kind.labelled
    )


class Space:
    """The parameters that change a core. Those that only change its settings are `tune`'s."""

    def __init__(self, blanks: Mapping[str, Any], rows: Rows, fixed: Container[str]) -> None:
        self._classes, length = len(np.unique(rows.labels)), rows.features.shape[1]
        sizes = [size for size in PROJECTIONS if size < length]
        self._first = {
            "norm": "l1",
            "project": FIRST_PROJECTION if length > LONG else None,
        }
        most = min(MOST_NEURONS, len(rows))
        of_arrays: dict[str, Any] = {"bits": BITS, "norm": NORMS, "project": (None, *sizes)}
        of_arrays["neurons"] = range(min(self._classes, most), most + 1)

        # For each model, the name in the search of each parameter. Arrays share theirs.
        self._names: dict[str, dict[str, str]] = {}
        values: dict[str, Any] = {"model": tuple(blanks)}
        for name, blank in blanks.items():
            own, prefix = of_arrays, ""
            if not isinstance(blank, ArrayClassifier):
                of_core = {field.name for field in fields(blank.config_class)}
                searched = blank.search_space(rows.features, rows.labels)
                own, prefix = {key: searched[key] for key in searched if key in of_core}, f"{name}."
            self._names[name] = {key: prefix + key for key in own if key not in fixed}
            values |= {alias: own[key] for key, alias in self._names[name].items()}
        self.distributions = spaces.distributions(values)
        self._most = most

    @property
    def starts(self) -> list[dict[str, Any]]:
        """Each array as it comes, so that even a short search has something sensible."""
        arrays = [name for name, own in self._names.items() if "neurons" in own]
        return [
            self._first
            | {"model": name, "neurons": min(n * self._classes, self._most), "bits": bits}
            for n, bits in FIRST_SIZES
            for name in arrays
        ]

    def candidate(self, genes: Mapping[str, Any]) -> dict[str, Any]:
        own = self._names[genes["model"]]
        return {"model": genes["model"]} | {key: genes[alias] for key, alias in own.items()}


@dataclass(frozen=True)
class Shapes:
    """Gives a fitted model's best shapes on a board, as the facts of its trial."""

    board: str

    def __call__(self, model: Any) -> dict[str, Any]:
        board, config = find_board(self.board), model.core_config(model.n_features_in_)
        fitting = sizing.fitting(board, config, baked=True)
        areas = {shape: sizing.whole_area(board, shape) for shape in fitting}
        usual, shapes = asdict(config), list(areas)
        chosen = [key for key in usual if len({getattr(s, key) for s in [config, *shapes]}) > 1]
        costs = np.array([[*areas[shape], shape.cycles_per_match] for shape in shapes])
        cores = [
            {
                "shape": {key: getattr(shapes[at], key) for key in chosen if key != "family"},
                "layout": sizing.shape_of(shapes[at]),
                **areas[shapes[at]]._asdict(),
                "cycles_per_match": shapes[at].cycles_per_match,
                "cycles_per_learn": shapes[at].cycles_per_learn,
            }
            for at in unbeaten(costs)
        ]
        return {"luts": min(core["luts"] for core in cores), "cores": cores}


def unbeaten(costs: NDArray[Any]) -> list[int]:
    """The rows that no other matches or betters in every column; of equal ones, the first."""
    kept: list[int] = []
    for at in np.lexsort(costs.T[::-1]).tolist():  # whatever beats a row comes before it
        if not (costs[kept] <= costs[at]).all(axis=1).any():
            kept.append(at)
    return kept


def front(trials: Iterable[Trial], board: str) -> list[Core]:
    """The cores that nothing beats in accuracy, every resource and cycles; fewest LUTs first."""
    hertz = default_clock_mhz(find_board(board).device) * 1e6
    cores = [
        {
            "model": trial["parameters"]["model"],
            "parameters": {k: v for k, v in trial["parameters"].items() if k != "model"},
            "accuracy": trial["accuracy"],
            **core,
            "matches_per_second": hertz / core["cycles_per_match"],
        }
        for trial in trials
        for core in trial.get("cores", ())
    ]
    costs = np.array([[*(core[cost] for cost in COSTS), -core["accuracy"]] for core in cores])
    return [cores[at] for at in unbeaten(costs)]


def confirmed(
    trials: Iterable[Trial], fresh: Task, chosen: Callable[[list[Core]], Core]
) -> list[Core]:
    """The front, once whatever would be `chosen` from it has been scored again on `fresh` folds.

    Of many trials the best were lucky in their folds, so their first scores promise too much.
    """
    unsure, sure = list(trials), list[Trial]()
    while True:
        cores = front([*sure, *unsure], str(fresh.board))
        choice = chosen(cores)
        parameters = {"model": choice["model"], **choice["parameters"]}
        trial = next((each for each in unsure if each["parameters"] == parameters), None)
        if trial is None or len(sure) == CONFIRMATIONS:
            return cores
        unsure.remove(trial)
        again = evaluate(parameters, fresh._replace(measure=None))
        sure.append(trial | {"accuracy": again.get("accuracy", 0)})


def choose(cores: Sequence[Core], accuracy: float | None, rate: float, luts: float) -> Core:
    """The smallest that reaches `accuracy`; with none given, the most accurate."""
    fast = [core for core in cores if core["matches_per_second"] >= rate]
    if not fast:
        most = max(core["matches_per_second"] for core in cores)
        raise ValueError(
            f"no core that was tried is that fast; the best makes {most:,.0f} a second"
        )
    allowed = [core for core in fast if core["luts"] <= luts]
    if not allowed:
        least = min(core["luts"] for core in fast)
        raise ValueError(f"no core that was tried is that small; the best takes {least:,} LUTs")
    best = max(core["accuracy"] for core in allowed)
    if accuracy is not None and best < accuracy:
        raise ValueError(
            f"no core that was tried is that accurate; the best reaches {best:.1%}. "
            "Run the same command again to search further, or ask for less"
        )
    enough = best if accuracy is None else accuracy
    good = (core for core in allowed if core["accuracy"] >= enough)
    return min(good, key=lambda core: [core[cost] for cost in COSTS])
