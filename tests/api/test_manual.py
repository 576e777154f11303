"""The manual's examples run and print what it shows, and its links hold."""

import re

import pytest

from scripts import reference
from tests.support.broker import free_ports
from tests.support.examples import GUIDES, ROOT, Block, blocks_in, follow

README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These need servers. The last is followed in tests/consumers/test_database.py.
WITH_SERVERS = [GUIDES / "production.md", GUIDES / "your-stream.md"]
WITHOUT_SERVERS = sorted({*GUIDES.glob("*.md")} - {*WITH_SERVERS})
CONCEPTS = sorted((ROOT / "docs" / "concepts").glob("*.md"))
REFERENCE = sorted((ROOT / "docs" / "reference").glob("*.md"))


def name_of(page):
    return page.name


def python_in(page):
    return [block for block in blocks_in(page) if block.language == "python"]


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_run_by_ci(block):
    script = {line.strip() for line in (ROOT / ".ci" / "run").read_text().splitlines()}
    commands = {line.partition("#")[0].strip() for line in block.text.splitlines()}
    return commands <= script


def test_the_readme_gives_what_it_shows(tmp_path):
    follow([block for block in blocks_in(README) if not is_run_by_ci(block)], tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("guide", WITHOUT_SERVERS, ids=name_of)
def test_a_guide_gives_what_it_shows(guide, tmp_path):
    follow(blocks_in(guide, {8000: free_ports(1)}), tmp_path)


@pytest.mark.slow
def test_the_guide_to_production_gives_what_it_shows(broker, tmp_path):
    port = free_ports(2)
    ports = {9092: broker.port, 8000: port, 8001: port + 1}
    follow(blocks_in(GUIDES / "production.md", ports), tmp_path)


@pytest.mark.parametrize("page", [*filter(python_in, CONCEPTS)], ids=name_of)
def test_a_worked_example_gives_what_it_shows(page, tmp_path):
    follow(blocks_in(page), tmp_path)


@pytest.mark.parametrize("name", reference.PAGES)
def test_a_generated_page_is_current(name):
    page = (reference.REFERENCE / name).read_text("utf-8")
    assert reference.GENERATED.search(page)
    assert page == reference.current(name), "run `python -m scripts.reference`"


@pytest.mark.parametrize("page", [*filter(python_in, REFERENCE)], ids=name_of)
def test_the_references_python_runs(page, tmp_path):
    follow(python_in(page), tmp_path)


@pytest.mark.parametrize("commands", ["false\ntrue\n", "false | true\n", "f() { false; :; }; f\n"])
def test_an_example_that_fails_is_noticed(commands, tmp_path):
    with pytest.raises(AssertionError):
        follow([Block("sh", commands)], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_hold(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_in(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = {ROOT / path for path in re.findall(r"\]\(([^)#]+)", README.read_text("utf-8"))}
    assert {*PAGES} - listed == {README}
