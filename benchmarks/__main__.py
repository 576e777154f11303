"""`python -m benchmarks [GROUP ...]`: print the tables, and write whole ones into the docs."""

import argparse
import re
from pathlib import Path

from . import cluster_rows, fit_rows, item_rows, operations, real_rows, shapes, targets, upkeep_rows

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "performance.md"
TABLES = {
    "targets": (targets.HEADER, targets.GROUPS),
    "real": (real_rows.HEADER, (real_rows.real_lists,)),
    "sizes": (targets.SIZES_HEADER, (targets.sizes,)),
    "wide": (targets.WIDE_HEADER, (targets.wide,)),
    "upkeep": (upkeep_rows.HEADER, (upkeep_rows.upkeep,)),
    "fit": (fit_rows.HEADER, (fit_rows.real_sets, fit_rows.large_streams)),
    "operations": (operations.HEADER, (operations.operations,)),
    "items": (item_rows.HEADER, (item_rows.item_text, item_rows.item_filters)),
    "shapes": (shapes.HEADER, (shapes.shapes,)),
    "cluster": (targets.HEADER, (cluster_rows.cluster,)),
}


def _line(cells: tuple[str, ...], columns: int | None = None) -> str:
    """Cells beyond the table's columns are only printed."""
    print(f"| {' | '.join(cells)} |", flush=True)
    return f"| {' | '.join(cells[:columns])} |"


def main() -> None:
    names = [*TABLES, *(group.__name__ for group in targets.GROUPS)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="GROUP", help=f"any of: {', '.join(names)}")
    only = set(parser.parse_args().only or TABLES)
    if unknown := only.difference(names):
        parser.error(f"no such group: {', '.join(unknown)}")
    for table, (header, groups) in TABLES.items():
        chosen = [group for group in groups if {table, group.__name__} & only]
        if not chosen:
            continue
        lines = [_line(header), _line(("---",) * len(header))]
        lines += [_line(cells, len(header)) for group in chosen for cells in group()]
        if table in only:
            place = re.compile(rf"(?<=<!-- {table} -->\n).*?(?=<!-- end -->)", re.DOTALL)
            page = place.sub("\n".join([*lines, ""]), PAGE.read_text(encoding="utf-8"), count=1)
            PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
