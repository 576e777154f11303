"""Naming the source that a kernel is built from: numba itself notices only the kernel's file."""

import hashlib
import re
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
KERNEL_FOLDERS = (_ROOT / "state", _ROOT / "methods")
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def fingerprint(source: str) -> str:
    """A hash of the file and of all that it imports, directly or not, from the kernel folders."""
    found, waiting = set(), [Path(source).resolve()]
    while waiting:
        if (path := waiting.pop()) not in found and path.is_file():
            found.add(path)
            waiting += _imported_by(path)
    return hashlib.sha256(b"".join(map(_digest, sorted(found)))).hexdigest()[:16]


@cache
def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@cache
def _imported_by(path: Path) -> list[Path]:
    """Files that may not exist, since an imported name can be a module or something in one."""
    files = []
    for dots, module, names in _RELATIVE_IMPORT.findall(path.read_text("utf-8")):
        home = path.parents[len(dots) - 1].joinpath(*module.split("."))
        if any(map(home.is_relative_to, KERNEL_FOLDERS)):
            modules = (
                [home / name for name in re.findall(r"\w+", names)] if home.is_dir() else [home]
            )
            files += [module.with_suffix(".py") for module in modules]
    return files
