"""A cache of built folders that processes can share, and that mends itself."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

MANIFEST = "checksums.json"


def root() -> Path:
    return Path(os.environ.get("GATELEARN_CACHE") or user_cache_path("gatelearn")).resolve()


def cached(kind: str, key: Iterable[object], make: Callable[[Path], object]) -> Path:
    """The folder for `key`, filled by `make` unless it is there and whole.

    If `make` fails its files stay, for their logs, and the next call starts afresh.
    """
    name = hashlib.sha256(repr(list(key)).encode()).hexdigest()[:20]
    folder = root() / kind / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not _is_whole(folder):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            files = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]
            (folder / MANIFEST).write_text(json.dumps(_checksums(folder, files)))
    return folder


def _checksums(folder: Path, files: Iterable[str]) -> dict[str, str]:
    return {file: hashlib.sha256((folder / file).read_bytes()).hexdigest() for file in files}


def _is_whole(folder: Path) -> bool:
    try:
        recorded = json.loads((folder / MANIFEST).read_text())
        return recorded == _checksums(folder, recorded)
    except (OSError, TypeError, ValueError):
        return False
