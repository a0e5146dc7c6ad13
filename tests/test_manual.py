"""The manual stays short, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from support.paths import ROOT

MAX_WORDS = 18_000
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE_BLOCK = re.compile(r"^```.*?^```$", re.MULTILINE | re.DOTALL)


def words_outside_tables(text: str) -> int:
    return sum(len(line.split()) for line in text.splitlines() if not line.startswith("|"))


def anchors(page: Path) -> set[str]:
    """The names that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)$", CODE_BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    prose = re.sub(r"`[^`]*`", "", CODE_BLOCK.sub("", page.read_text()))
    broken = []
    for link in re.findall(r"\]\(([^)\s]+)\)", prose):
        if "://" in link:
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


def test_length():
    words = {page.name: words_outside_tables(page.read_text()) for page in MANUAL}
    assert sum(words.values()) <= MAX_WORDS, words


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_the_readme_lists_every_page():
    readme, *pages = MANUAL
    assert [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()] == []


def test_broken_links_are_found(tmp_path):
    (tmp_path / "a.md").write_text(
        "# The C++ `client`\n\n```sh\n# comment\n```\n\n`f[0](code)` [ok](#the-c-client) "
        "[ok](a.md) [ok](https://example.com) [no](b.md) [no, on\ntwo lines](a.md#comment)\n"
    )
    assert broken_links(tmp_path / "a.md") == ["b.md", "a.md#comment"]
