"""The repository's own rules: the docs' examples run, their links hold, and imports go one way."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LAYERS = ["stream", "state", "methods", "consumers", "cli"]


def examples_in(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*filter(examples_in, PAGES)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    subprocess.run([sys.executable, "-c", "\n".join(examples_in(page))], cwd=tmp_path, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_hold(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_in(target), f"{path}#{anchor}"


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
