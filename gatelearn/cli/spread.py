"""Options that several commands share, declared once as a dataclass."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

Command = Callable[..., None]


def spread(group: type) -> Callable[[Command], Command]:
    """A decorator that turns the keyword-only parameter of type `group` into one option a field."""
    options = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        parameters = list(inspect.signature(command).parameters.values())
        at = [parameter.annotation for parameter in parameters].index(group)
        name = parameters[at].name
        parameters[at : at + 1] = options.values()

        @wraps(command)
        def gathered(**arguments: Any) -> None:
            given = group(**{option: arguments.pop(option) for option in options})
            command(**arguments, **{name: given})

        gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gathered.__annotations__ = {p.name: p.annotation for p in parameters}
        return gathered

    return decorate
