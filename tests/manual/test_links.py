"""The manual's links lead somewhere, and the README's lead to every page."""

import re

import pytest
from pages import PAGES, ROOT, anchor_of, prose_of


def links_of(page):
    """Each as its text, a file and an anchor. Addresses on the web are left out."""
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", prose_of(page.read_text())):
        name, _, anchor = link.partition("#")
        yield link, (page.parent / name).resolve() if name else page, anchor


def anchors_of(page):
    return {anchor_of(text) for text in re.findall(r"^#+ (.*)", prose_of(page.read_text()), re.M)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_anchor_resolves(page):
    broken = [
        link
        for link, file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {file for _, file, _ in links_of(ROOT / "README.md")}
    assert set(PAGES) - linked == {ROOT / "README.md"}
