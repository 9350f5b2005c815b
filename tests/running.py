"""The command line, run in this process. Mistakes arrive as the exceptions that app.py prints."""

import json

from typer.testing import CliRunner

from gatelearn.cli.app import app


def run(*arguments, exit_code=0):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == exit_code, f"exit {result.exit_code}: {result.output}"
    return json.loads(result.stdout)
