"""The project's Markdown pages."""

import re

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("results/**/*.md"))]
_CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def prose(page):
    return _CODE_BLOCK.sub("", page.read_text())


def shell_commands(text):
    """The lines of its `sh` blocks, with continued lines joined."""
    blocks = [code for language, code in _CODE_BLOCK.findall(text) if language == "sh"]
    return "".join(blocks).replace("\\\n", "").splitlines()
