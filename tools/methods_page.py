"""Write docs/methods.md from the table of methods: python tools/methods_page.py"""

from itertools import groupby
from pathlib import Path

import labelsift as ls

PAGE = Path(__file__).parents[1] / "docs" / "methods.md"
HEAD = """# Methods

This page is made from `ls.METHODS`. [Training](training.md) shows how to use them, and how they
fare. A method that *wraps* also takes any scikit-learn classifier as its model.
`labelsift compare --list` explains each setting.
"""


def page() -> str:
    lines = [HEAD]
    for family, members in groupby(ls.METHODS.values(), lambda info: info.family):
        lines += [f"## {family}\n", "| `method=` | Idea | Source | Settings |", "|---|---|---|---|"]
        for info in members:
            notes = f" Needs {info.wants}." * bool(info.needs) + " Wraps." * info.wraps
            notes += " Can use trusted rows." * bool(info.can_use)
            settings = ", ".join(f"`{name}={own.default}`" for name, own in info.settings.items())
            lines.append(f"| `{info.name}` | {info.idea}{notes} | {info.source} | {settings} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
