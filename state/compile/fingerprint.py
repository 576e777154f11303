"""Naming the source that a kernel is built from: numba itself notices only the kernel's file."""

import hashlib
import re
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).resolve().parents[2]
KERNEL_FOLDERS = (_ROOT / "state", _ROOT / "methods", _ROOT / "cluster")
# It begins with plain text, which is found ten times as fast as the start of a line.
_RELATIVE_IMPORT = re.compile(r"\nfrom (\.+)([\w.]*) import (\([^)]*\)|.*)")


class _File:
    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        self.digest = hashlib.sha256(content).digest()
        imports = _RELATIVE_IMPORT.findall(f"\n{content.decode()}")
        self.imported = [name for found in imports for name in _files_of(path.parent, *found)]


@cache
def fingerprint(source: str) -> str:
    """A hash of the file and of all that it imports, directly or not, from the kernel folders."""
    found, waiting = {}, [str(Path(source).resolve())]
    while waiting:
        if (name := waiting.pop()) not in found and (file := _read(name)):
            found[name] = file.digest
            waiting += file.imported
    return hashlib.sha256(b"".join(found.values())).hexdigest()[:16]


@cache
def _read(name: str) -> _File | None:
    path = Path(name)
    return _File(path) if path.is_file() else None


def _files_of(folder: Path, dots: str, module: str, names: str) -> list[str]:
    """Files that may not exist, since an imported name can be a module or something in one."""
    home, is_package = _home_of(folder, dots, module)
    if home is None:
        return []
    if is_package:
        return [str(home / f"{name}.py") for name in re.findall(r"\w+", names)]
    return [f"{home}.py"]


@cache
def _home_of(folder: Path, dots: str, module: str) -> tuple[Path | None, bool]:
    home = (folder.parents[len(dots) - 2] if dots != "." else folder).joinpath(*module.split("."))
    is_ours = any(home.parts[: len(top.parts)] == top.parts for top in KERNEL_FOLDERS)
    return home if is_ours else None, home.is_dir()
