"""The options of every command that reads a table."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from gatelearn.files.table_options import TableOptions

__all__ = ["TableOptions", "with_table_options"]

_OPTIONS = {
    "label": (str, "COLUMN", "The column of labels, by name or by number from 1."),
    "ignore": (list[str], "COLUMNS", "Columns that are not features, such as id,date or 1-3."),
    "speaker": (str, "COLUMN", "The column of speakers, if it is not named speaker."),
    "header": (int, "LINE", "The line that names the columns; 0 if there is none."),
    "separator": (str, "MARK", "comma, semicolon, tab, space, or any one character."),
    "decimal": (str, "MARK", "The decimal mark, . or , (the other may then group thousands)."),
    "encoding": (str, "NAME", "Such as cp1251, if the text is not Unicode or Western European."),
}


def with_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Spread the command's parameter `options: TableOptions` into one option a field."""

    @wraps(command)
    def spread(**arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in _OPTIONS}
        options = TableOptions(**{**given, "ignore": given["ignore"] or ()})
        command(**arguments, options=options)

    signature = inspect.signature(command, eval_str=True)
    parameters = [p for p in signature.parameters.values() if p.name != "options"]
    for name, (kind, metavar, text) in _OPTIONS.items():
        option = typer.Option(f"--{name}", metavar=metavar, help=text)
        annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, keyword, default=None, annotation=annotation))
    spread.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread
