"""Build the default ZISC core for every board, and rewrite the table in docs/boards.md."""

import re
from pathlib import Path

from gatelearn import bitstreams
from gatelearn.boards.catalog import BOARDS
from gatelearn.cli.console import say
from gatelearn.cores import Wanted
from gatelearn.host.atomic import replacing

PAGE = Path(__file__).parents[1] / "docs" / "boards.md"
COLUMNS = {
    "Board": "`{board}`",
    "Neurons": "{config[neurons]:,}",
    "Rows x lanes x queries": "{config[rows]} x {config[lanes]} x {config[queries]}",
    "LUTs": "{luts:,}",
    "RAM blocks + SPRAMs": "{ram_blocks} + {sprams}",
    "Clock, MHz": "{clock_mhz:.1f}",
    "Fmax, MHz": "{fmax_mhz:.1f}",
    "Core, matches/s": "{matches_per_second:,.0f}",
    "UART, matches/s": "{uart_matches_per_second:,.0f}",
    "Most neurons (estimate)": "{capacity:,}",
}


def main() -> None:
    rows = [list(COLUMNS), ["---"] + ["--:"] * (len(COLUMNS) - 1)]
    for board in BOARDS.values():
        say(board.name)
        wanted = Wanted("zisc")
        facts = bitstreams.on_uart(board, wanted, say=say) | {"capacity": wanted.capacity(board)}
        rows.append([cell.format(**facts) for cell in COLUMNS.values()])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    page = re.sub(r"(?<=<!-- make boards -->\n)(\|.*\n)*", table, PAGE.read_text())
    with replacing(PAGE) as file:
        file.write(page.encode())
    print(table)


if __name__ == "__main__":
    main()
