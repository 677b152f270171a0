"""The pages of the manual, and their blocks of code."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text_of(page))


def lines(page, program):
    """The page's commands for a program, each on one line and with its variables filled in."""
    text = "".join(blocks(page, "(?:sh|text)")).replace("\\\n", "")
    for name, value in re.findall(r'(?m)^(\w+)="(.*)"$', text):
        text = re.sub(rf"\${name}\b", value, text)
    return re.findall(rf"(?m)^{program} .*", text)
