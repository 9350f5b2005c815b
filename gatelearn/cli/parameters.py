"""The --set option, which reaches any parameter of a model."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import typer

Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A parameter, as in Python; repeat for more."),
]
_WORDS = {"none": None, "true": True, "false": False}


def parse(settings: list[str] | None) -> dict[str, Any]:
    parsed = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, not {setting!r}")
        try:
            parsed[name.replace("-", "_")] = json.loads(value)
        except ValueError:
            parsed[name.replace("-", "_")] = _WORDS.get(value.lower(), value)
    return parsed


def apply(model: Any, parameters: Mapping[str, Any], on: str) -> None:
    known = model.get_params().keys()
    if unknown := parameters.keys() - known:
        listed = ", ".join(sorted(known - {"on"}))
        raise ValueError(f"{model.name()} has no parameter {min(unknown)}; it has {listed}")
    if "on" in known:
        model.set_params(on=on)
    elif on != "golden":
        raise ValueError(f"{model.name()} runs only in software; leave out --on")
    model.set_params(**parameters)._check_parameters()
