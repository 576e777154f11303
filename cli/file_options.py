"""How to read a file, as `replay`, `demo` and `evaluate` are told."""

from typing import Annotated, Any

from .groups import OptionGroup
from .options import given, option


def _option(flag: str, text: str, **details: Any) -> Any:
    return option(flag, text, "File", **details)


@OptionGroup
def file_settings(
    columns: Annotated[
        str | None,
        _option(
            "--columns",
            "What the columns hold, in order (user,item,-,rating,timestamp) "
            "or by name (user=customer,item=sku,rating=stars).",
            metavar="LIST",
        ),
    ] = None,
    date_format: Annotated[
        str | None,
        _option(
            "--date-format",
            "How times are written: a pattern such as %d/%m/%Y, or unix, or spreadsheet.",
            metavar="FORMAT",
        ),
    ] = None,
    encoding: Annotated[
        str | None, _option("--encoding", "The text's encoding, if not UTF-8.", metavar="NAME")
    ] = None,
) -> dict[str, Any]:
    """Those that were given, as keyword arguments of `read_source`."""
    return given(**locals())
