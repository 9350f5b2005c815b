"""Finding Verilator, Icarus and a C++ compiler, and installing them without root."""

import asyncio
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from . import cache, process

# The flag that prints each tool's version, and the oldest that works. cocotb 2 sets Verilator's.
REQUIRED = {
    "verilator": ("--version", "5.036"),
    "iverilog": ("-V", "11.0"),
    "c++": ("--version", "10.0"),
}
PACKAGES = ["verilator 5.052.*", "iverilog 13.*", "gxx", "make"]


@dataclass(frozen=True)
class Tool:
    path: Path
    version: str


def _prefix() -> Path:
    return cache.root() / "simulators"


def environment() -> dict[str, str]:
    """The environment to run the tools in: what `install` fetched comes first on PATH."""
    path = os.pathsep.join([str(_prefix() / "bin"), *os.get_exec_path()])
    return {**os.environ, "PATH": path}


def run(name: str, args: list[process.Argument], cwd: Path | None = None) -> str:
    return process.run(name, [name, *args], cwd, environment())


def find(name: str) -> Tool:
    flag, oldest = REQUIRED[name]
    path = shutil.which(name, path=environment()["PATH"])
    if path is None:
        raise process.ToolError(f"{name} is not installed; run: gatelearn setup")
    version = re.findall(r" (\d+\.\d+)", run(name, [flag]))[0]
    if float(version) < float(oldest):
        raise process.ToolError(f"{name} {version} is older than {oldest}; run: gatelearn setup")
    return Tool(Path(path), version)


def missing(*names: str) -> list[str]:
    """Those of `names`, or of all the tools, that are absent, broken or too old."""
    absent = []
    for name in names or REQUIRED:
        try:
            find(name)
        except process.ToolError:
            absent.append(name)
    return absent


def install() -> None:
    """Fetch the tools from conda-forge into the cache, unless usable ones are there."""
    import rattler

    async def fetch() -> None:
        downloads = cache.root() / "downloads"
        records = await rattler.solve(
            ["conda-forge"],
            PACKAGES,
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, _prefix(), cache_dir=downloads, show_progress=False)
        shutil.rmtree(downloads)

    cache.root().mkdir(parents=True, exist_ok=True)
    with FileLock(_prefix().with_suffix(".lock")):
        if missing():
            shutil.rmtree(_prefix(), ignore_errors=True)
            try:
                asyncio.run(fetch())
            except Exception as error:
                shutil.rmtree(_prefix(), ignore_errors=True)
                raise process.ToolError(
                    f"could not install the simulators from conda-forge ({error}); check the "
                    "network, or put Verilator, Icarus and a C++ compiler on PATH"
                ) from error
