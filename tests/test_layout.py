"""The folders show the architecture, and a wheel holds all of them."""

import ast
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "golden": {"golden"},
    "hdl": {"hdl"},
    "gatelearn/host": {"host"},
    "sim": {"sim", "hdl", "host"},
    "boards": {"boards", "hdl", "host"},
}


def package_of(file):
    parts = file.relative_to(ROOT).parts[:-1]
    return ".".join(parts if parts[0] == "gatelearn" else ("gatelearn", *parts))


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package_of(file))
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_each_layer_imports_only_those_below_it(folder):
    names = [name for file in (ROOT / folder).rglob("*.py") for name in imports(file)]
    assert {n.split(".")[1] for n in names if n.startswith("gatelearn.")} <= MAY_IMPORT[folder]


def test_every_package_is_installed():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = ("gatelearn", "golden", "hdl", "sim", "boards")
    found = {package_of(file) for folder in folders for file in (ROOT / folder).rglob("*.py")}
    assert set(listed) == found
