"""The pages lead somewhere, show commands that exist, and leave no public name out."""

import dataclasses
import re
import shlex

import pytest
import typer

import clprobe
from clprobe import result
from clprobe.cli.command_line import build_app
from tests.unit.docs.pages import PAGES, ROOT, prose, shell_commands

REFERENCE = (ROOT / "docs" / "reference.md").read_text()
COMMANDS = typer.main.get_command(build_app()).commands
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z0-9-]*", text))


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_every_path_that_it_names_exists(page):
    folders = r"\.ci|android|benchmarks|clprobe|docs|examples|kernels|native|tests"
    paths = re.findall(rf"`((?:{folders})/[\w./-]*)`", prose(page))
    assert [path for path in paths if not (ROOT / path).exists()] == []


@each_page
def test_every_command_that_it_shows_parses(page):
    for line in shell_commands(page.read_text()):
        if line.startswith("clprobe "):
            name, *arguments = shlex.split(line, comments=True)[1:]
            COMMANDS[name].make_context(name, arguments)


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\(docs/(\w+\.md)\)", (ROOT / "README.md").read_text()))
    assert linked == {page.name for page in ROOT.glob("docs/*.md")}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_exactly_the_command_s_flags(name):
    synopsis = re.search(rf"^clprobe {name} (.*(?:\n +.*)*)", REFERENCE, re.MULTILINE)[1]
    options = [each for each in COMMANDS[name].params if each.param_type_name == "option"]
    assert flags_in(synopsis) == {min(each.opts, key=len) for each in options}


def test_the_reference_has_every_key_of_the_result_and_every_public_name():
    classes = filter(dataclasses.is_dataclass, vars(result).values())
    keys = {field.name for each in classes for field in dataclasses.fields(each)}
    assert {*keys, *clprobe.__all__} - set(re.findall(r"`(\w+)[`(]", REFERENCE)) == set()
