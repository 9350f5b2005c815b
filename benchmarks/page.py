"""Rewriting the generated parts of the docs."""

import re
from pathlib import Path

from gatelearn.host.atomic import replacing

DOCS = Path(__file__).parents[1] / "docs"


def rewrite(part: str, text: str, name: str = "benchmarks.md") -> None:
    """Put `text` between the page's comments `<!-- part -->` and `<!-- end -->`, and show it."""
    print(text, end="\n\n")
    path = DOCS / name
    between = re.compile(rf"(?<=<!-- {part} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    page, found = between.subn(lambda _: f"\n{text}\n\n", path.read_text(), count=1)
    if not found:
        raise ValueError(f"{path} has no place for {part}")
    with replacing(path) as file:
        file.write(page.encode())
