"""The options that `tune` and `explore` share, and what they set up."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .console import progress, say
from .speech_options import Cluster, Jobs
from .spread import spread
from .table_options import TableOptions

if TYPE_CHECKING:
    from gatelearn.speech.corpus import Rows
    from gatelearn.study.search import Folds, Search
    from gatelearn.study.workers import Map


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    folds: Annotated[int, Option(min=2, help="Parts to hold out in turn.")] = 3
    samples: Annotated[int, Option(min=10, help="Use at most this many rows, drawn at random.")] = (
        20_000
    )
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Of the folds and search.")] = 0
    jobs: Jobs = None
    cluster: Cluster = None

    def rows(
        self, table: Path, options: TableOptions, only: list[str] | None = None
    ) -> tuple["Rows", bool]:
        """And whether they are cepstra."""
        from gatelearn.study import search, sources

        rows, cepstra = sources.table_rows(table, options, say, spool=True)
        if only:
            rows = sources.with_labels(rows, only)
        if len(rows) > self.samples:
            say(f"using {self.samples:,} of the {len(rows):,} rows; see --samples")
        return search.sample(rows, self.samples, self.seed), cepstra

    def held_out(self, rows: "Rows", draw: int = 0) -> tuple["Folds", str]:
        from gatelearn.study import search

        return search.held_out(rows, self.folds, self.seed ^ draw)

    @contextmanager
    def running(
        self, job: "Search", title: str, trials: int
    ) -> Iterator[tuple["Map", Callable[[int], None]]]:
        from gatelearn.study.workers import workers

        if job.scored:
            say(f"resuming from the {len(job.scored):,} trials in {job.path}")
        with workers(self.jobs, self.cluster) as starmap, progress(title, trials) as advance:
            yield starmap, advance
        if unscored := job.unscored:
            share = f"{len(unscored):,} of {len(job.scored):,} trials"
            say(f"{share} were left unscored; in the first, {unscored[0]['refused']}")


with_search_options = spread(SearchOptions)
