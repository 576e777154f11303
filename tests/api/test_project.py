"""The repository's own rules: imports go one way, and an install has every folder."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
LAYERS = ["stream", "state", "methods", "cluster", "consumers", "cli"]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_folder_imports_only_those_below_it(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for path in (ROOT / layer).rglob("*.py"):
        package = path.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = package[: len(package) - node.level + 1]
                assert [*base, *(node.module or "").split(".")][0] in allowed, (path, node.lineno)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or alias.name for alias in node.names]
                assert not any(name.startswith("trustream") for name in names), (path, node.lineno)


def test_numba_is_known_to_one_folder_and_the_state_to_the_model_alone():
    for layer in LAYERS:
        for path in (ROOT / layer).rglob("*.py"):
            source = path.read_text("utf-8")
            if path.parent != ROOT / "state" / "compile":
                assert not re.search(r"^\s*(from|import) (numba|llvmlite)", source, re.M), path
            if layer in ("consumers", "cli"):
                assert not re.search(r"model\.state\b", source), path


def test_an_install_has_every_folder():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    files = [path.relative_to(ROOT) for layer in LAYERS for path in (ROOT / layer).rglob("*.py")]
    assert set(listed) == {"trustream", *(".".join(["trustream", *f.parent.parts]) for f in files)}
