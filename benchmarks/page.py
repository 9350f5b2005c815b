"""Rewriting the generated parts of docs/benchmarks.md."""

import re
from pathlib import Path

from gatelearn.host.atomic import replacing

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "benchmarks.md"


def rewrite(part: str, text: str) -> None:
    """Put `text` between the page's comments `<!-- part -->` and `<!-- end -->`, and show it."""
    print(text, end="\n\n")
    between = re.compile(rf"(?<=<!-- {part} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    page, found = between.subn(lambda _: f"\n{text}\n\n", PAGE.read_text(), count=1)
    if not found:
        raise ValueError(f"{PAGE} has no place for {part}")
    with replacing(PAGE) as file:
        file.write(page.encode())
