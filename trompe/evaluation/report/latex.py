"""A table as a LaTeX `tabular`, with the text that the page shows."""

import re
from collections.abc import Iterable

from trompe.evaluation.report.tables import Table, cell
from trompe.io.words import tidied

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After the \\ that ends a row, LaTeX would read these as its arguments.
    | {character: f"{{{character}}}" for character in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",  # the default font has no straight quote, and babel redefines it
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "°": r"\textdegree{}",
        "×": r"$\times$",
        "−": "$-$",
        "–": "--",
    }
)


def tabular(table: Table) -> str:
    """The content of a file for `\\input`. It needs only the package booktabs."""
    names = table.columns
    columns = [table.glossary["columns"][name] for name in names]
    alignment = "".join("r" if column.get("unit") else "l" for column in columns)
    lines = [
        f"% {tidied(table.title)}. {tidied(table.note)}",
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _row(escaped(column["title"]) for column in columns),
        r"\midrule",
        *(_row(_cell(*cell(row, name, table.glossary)) for name in names) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def escaped(text: str) -> str:
    """Text that LaTeX prints as it is."""
    # Two hyphens would join into a dash.
    parts = re.split(r"(?<=-)(?=-)", re.sub(r"[\x00-\x1f\x7f]", " ", tidied(text)))
    return "{}".join(part.translate(_ESCAPES) for part in parts)


def _cell(value: str, interval: str) -> str:
    return escaped(value) + (rf" {{\scriptsize [{escaped(interval[1:])}}}" if interval else "")


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
