"""Running a tool."""

import os
import subprocess
from collections.abc import Mapping, Sequence

Argument = str | os.PathLike[str]


class ToolError(RuntimeError):
    """A tool is missing, or it failed."""


def run(
    name: str,
    command: Sequence[Argument],
    cwd: Argument | None = None,
    env: Mapping[str, str] | None = None,
) -> str:
    """Everything that `command` printed. If it fails, the error quotes its complaint."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode:
        lines = done.stdout.strip().splitlines()
        complaint = [line for line in lines if "error" in line.lower()][:2] or lines[-2:]
        raise ToolError(f"{name} failed: {' '.join(complaint) or f'status {done.returncode}'}")
    return done.stdout
