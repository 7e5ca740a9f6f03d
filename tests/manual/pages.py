"""The manual's Markdown, as far as the tests need to read it."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# Its groups are the language and the text.
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def prose_of(text):
    return FENCED.sub("", text)


def anchor_of(heading):
    """As GitHub makes it."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
