"""A genetic search (NSGA-II) for the parameters that give most accuracy for their size.

The search is seeded, and its file keeps every score. To resume, it simply runs again and looks up
what it has already scored, so an interrupted search ends exactly as a whole one would.
"""

import hashlib
import json
import math
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold

from ..host.atomic import is_stream, replacing
from ..host.extras import needing
from ..speech.corpus import Rows
from . import estimators
from .draws import Indices
from .scores import means
from .workers import Map

with needing("tune"):
    import optuna

POPULATION = 16
Trial = dict[str, Any]
Folds = list[tuple[Indices, Indices]]


def held_out(rows: Rows, count: int, seed: int) -> tuple[Folds, str]:
    """Folds that hold out whole speakers, or else utterances, and which of those it was."""
    by_speaker = len(np.unique(rows.speaker)) > 1
    groups = rows.speaker if by_speaker else rows.utterance
    available = len(np.unique(groups))
    if available < 2 or len(np.unique(rows.labels)) < 2:
        raise ValueError(
            "a search needs two classes, and two speakers or utterances to hold one out"
        )
    splitter = GroupKFold(min(count, available), shuffle=True, random_state=seed)
    shuffled = np.random.default_rng(seed).permutation
    folds = [(shuffled(train), test) for train, test in splitter.split(rows.labels, groups=groups)]
    return folds, "speakers" if by_speaker else "rows" if available == len(rows) else "utterances"


def sample(rows: Rows, most: int, seed: int) -> Rows:
    if len(rows) <= most:
        return rows[:]
    return rows[np.sort(np.random.default_rng(seed).choice(len(rows), most, replace=False))]


class Task(NamedTuple):
    """A trial varies the parameters of one of the `blanks`: that which its `model` names, if any.

    One that would not fit `board` is not scored. `measure` gives further facts of a fitted model.
    """

    blanks: Mapping[str, Any]
    rows: Rows
    folds: Folds
    board: str | None = None
    measure: Callable[[Any], dict[str, Any]] | None = None

    def fingerprint(self) -> str:
        # With their defaults, or scores would outlive a release that changed one.
        models = [
            part for name, blank in self.blanks.items() for part in (name, blank.get_params())
        ]
        job = [repr([models, self.board, self.rows.labels.tolist()]).encode()]
        job += [self.rows.features.tobytes(), *(train.tobytes() for train, _ in self.folds)]
        return hashlib.sha256(b"".join(job)).hexdigest()


class Space(Protocol):
    """Optuna's distribution for each gene, the genes to try first, and what genes stand for."""

    @property
    def distributions(self) -> Mapping[str, Any]: ...

    @property
    def starts(self) -> Sequence[Mapping[str, Any]]: ...

    def candidate(self, genes: Mapping[str, Any]) -> dict[str, Any]: ...


class Search:
    """`scored` has each trial so far, those of the file at `path` included."""

    def __init__(self, task: Task, path: Path, force: bool) -> None:
        self._task, self.path, self._job = task, path, task.fingerprint()
        self.scored = {_key(trial["parameters"]): trial for trial in self._resume(force)}

    @property
    def unscored(self) -> list[Trial]:
        """The trials that were refused, each with the cause."""
        return [trial for trial in self.scored.values() if "refused" in trial]

    def run(
        self,
        space: Space,
        trials: int,
        seed: int,
        starmap: Map,
        advance: Callable[[int], None] = lambda _: None,
        costs: Sequence[str] = ("bytes",),
        deadline: float = math.inf,
    ) -> None:
        """Score `trials` candidates, breeding from those that are accurate for their `costs`.

        Once `time.monotonic` has passed the `deadline`, it stops as soon as it has any score.
        """
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.NSGAIISampler(population_size=POPULATION, seed=seed)
        study = optuna.create_study(directions=["minimize"] * (1 + len(costs)), sampler=sampler)
        for genes in space.starts:
            study.enqueue_trial(dict(genes))
        with suppress(TimeoutError):
            for done in range(0, trials, POPULATION):
                size = min(POPULATION, trials - done)
                generation = [study.ask(dict(space.distributions)) for _ in range(size)]
                candidates = [space.candidate(child.params) for child in generation]
                scored = self.score(candidates, starmap, advance, deadline)
                for child, trial in zip(generation, scored, strict=True):
                    error = -trial.get("accuracy", 0)
                    study.tell(child, [error, *(trial.get(cost, np.inf) for cost in costs)])
        if is_stream(self.path):
            self._save()
        if len(self.unscored) == len(self.scored):
            cause = self.unscored[-1]["refused"]
            raise ValueError(f"no trial could be scored; in the last, {cause}")

    def score(
        self,
        candidates: list[dict[str, Any]],
        starmap: Map,
        advance: Callable[[int], None] = lambda _: None,
        deadline: float = math.inf,
    ) -> list[Trial]:
        new = {_key(each): each for each in candidates if _key(each) not in self.scored}
        advance(len(candidates) - len(new))
        if new:
            self._check_time(deadline)
        for trial in starmap(evaluate, ((each, self._task) for each in new.values())):
            self.scored[_key(trial["parameters"])] = trial
            if not is_stream(self.path):
                self._save()
            advance(1)
            self._check_time(deadline)
        return [self.scored[_key(each)] for each in candidates]

    def _check_time(self, deadline: float) -> None:
        if time.monotonic() > deadline and len(self.scored) > len(self.unscored):
            raise TimeoutError

    def _save(self) -> None:
        trials = list(self.scored.values())
        with replacing(self.path) as file:
            saved = {"search": self._job, "front": front(trials), "trials": trials}
            file.write(json.dumps(saved, indent=1).encode())

    def _resume(self, force: bool) -> list[Trial]:
        if is_stream(self.path) or not (self.path.exists() and self.path.stat().st_size):
            return []
        with suppress(ValueError, LookupError, TypeError):
            saved = json.loads(self.path.read_bytes())
            if saved["search"] == self._job:
                return saved["trials"]
        if force:
            return []
        raise ValueError(
            f"{self.path} is not from a search with this table and these options; "
            "give another --out, or add --force to start afresh"
        )


def front(trials: Iterable[Trial], cost: str = "bytes") -> list[Trial]:
    """The trials that no other beats in both accuracy and this cost, cheapest first."""
    best: list[Trial] = []
    scored = (trial for trial in trials if "refused" not in trial)
    for trial in sorted(scored, key=lambda trial: (trial[cost], -trial["accuracy"])):
        if not best or trial["accuracy"] > best[-1]["accuracy"]:
            best.append(trial)
    return best


def _key(parameters: Mapping[str, Any]) -> str:
    return json.dumps(parameters, sort_keys=True)


def evaluate(parameters: dict[str, Any], task: Task) -> Trial:
    own, rows = dict(parameters), task.rows
    blank = task.blanks[own.pop("model", next(iter(task.blanks)))]
    model, scores = clone(blank).set_params(**own), []
    facts: dict[str, Any] = {}
    if task.board and (cause := estimators.misfit(model, rows.features.shape[1], task.board)):
        return {"parameters": parameters, "refused": cause}
    # A full array or a clipped value shows in the score.
    with warnings.catch_warnings(action="ignore"):
        for train, test in task.folds:
            try:
                model.fit(rows.features[train], rows.labels[train])
                if task.measure and not facts:
                    facts = task.measure(model)
            except ValueError as error:
                return {"parameters": parameters, "refused": str(error)}
            accuracy = model.score(rows.features[test], rows.labels[test])
            scores.append({"accuracy": accuracy, **model.size()})
    return {"parameters": parameters, **means(scores), **facts}
