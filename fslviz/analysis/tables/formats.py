"""Format a table as Markdown, or as LaTeX with booktabs."""

import math
import re
import unicodedata
from collections.abc import Callable

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

from fslviz.analysis.tables.table import ResultTable
from fslviz.analysis.uncertainty import clearly_wider
from fslviz.outputs import LATEX_MARK

Spelling = Callable[[str], str]

# What pdfLaTeX sets with no package: accents, Latin ligatures, Greek letters, and some signs.
_PLAIN_LATEX = re.compile(
    r"\\([`'^\"~=.uvHcr])(\{?(\\[ij]|[A-Za-z])(\{\})?\}?)"
    r"|\{\\[`'^\"~=]\\[ij]\}"
    r"|\{\\([lLoOij]|ss|ae|AE|oe|OE)\}|\\r\{[aA]\}"
    r"|\{\\text(rightarrow|leftarrow|e[nm]dash|quote(dbl)?(left|right)|degree|times|ellipsis|mu|euro)\}"
    r"|\\ensuremath\{\\(alpha|beta|[gG]amma|[dD]elta|(var)?epsilon|zeta|eta|[tT]heta|iota|kappa|[lL]ambda|mu|nu"
    r"|[xX]i|[pP]i|rho|(var)?sigma|Sigma|tau|[uU]psilon|(var)?phi|Phi|chi|[pP]si|[oO]mega|pm)\}"
)
_EITHER = r"\fslvizchar"
_EITHER_DEFINED = [
    "% XeLaTeX and LuaLaTeX set the first argument, given a font that has it, and pdfLaTeX the second.",
    rf"\providecommand{{{_EITHER}}}[2]{{\ifdefined\Umathchar#1\else#2\fi}}",
]


def cells(
    table: ResultTable, bold: Spelling = str, minus: str = "−", plus_minus: str = " ± "
) -> pd.DataFrame:
    """Format each cell as text, with any difference in brackets. The best of each group and column is `bold`."""

    def number(mean: float, half_width: float, sign: str = "", marked: Spelling = str) -> str:
        return marked(f"{mean:{sign}z.1f}".replace("-", minus)) + (
            "" if math.isnan(half_width) else f"{plus_minus}{half_width:.1f}"
        )

    records = table.records()
    records["text"] = [
        number(cell.mean, cell.ci95, marked=bold if best else str)
        + (f" [{wider:.1f}]" if clearly_wider(wider := table.ci95_data.get(cell[1:4], 0), cell.ci95) else "")
        + (f" ({number(cell.difference, cell.difference_ci95, '+')})" if cell.against else "")
        for cell, best in zip(records.itertuples(), table.best(), strict=True)
    ]
    return records.pivot_table("text", ["group", "row"], "column", "first", "", sort=False)[table.columns()]


def markdown(table: ResultTable) -> str:
    headings, rows = _rows(table, cells(table, "**{}**".format), _as_markdown)
    lines = [f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows)]
    command = ["", *(f"    {line}" for line in table.command.splitlines())] if table.command else []
    return "\n".join([_as_markdown(" ".join(table.protocol)), "", *lines, *command, ""])


def latex(table: ResultTable) -> str:
    texts = cells(table, r"\textbf{{{}}}".format, "$-$", r"\,$\pm$\,")
    headings, rows = _rows(table, texts, _as_latex)
    labels, body = len(headings) - texts.shape[1], []
    for place, row in enumerate(rows):
        repeats = labels > 1 and place > 0 and row[0] == rows[place - 1][0]
        body += [r"\midrule"] if (not place or (labels > 1 and not repeats)) else []
        body.append(" & ".join(["" if repeats else row[0], *row[1:]]) + r" \\")
    caption = _as_latex(" ".join(table.protocol))
    return "\n".join(
        [
            LATEX_MARK,
            r"% Needs \usepackage{booktabs,graphicx}.",
            *(f"% {line}" for line in (table.command or "").splitlines()),
            *_EITHER_DEFINED * any(_EITHER in text for text in (caption, *headings, *body)),
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * labels}{'c' * texts.shape[1]}}}",
            r"\toprule",
            " & ".join(headings) + r" \\",
            *body,
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
            "",
        ]
    )


def _rows(table: ResultTable, texts: pd.DataFrame, escaped: Spelling) -> tuple[list[str], list[list[str]]]:
    """Return the escaped headings and rows. The group column is left out if no line has a group."""
    first = 0 if any(group for group, _ in texts.index) else 1
    headings = [*map(escaped, (*table.headings[first:], *texts.columns))]
    return headings, [
        [*map(escaped, line[first:]), *(each or "--" for each in row)] for line, *row in texts.itertuples()
    ]


def _as_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def _as_latex(text: str) -> str:
    """Escape text for LaTeX. A leading bracket or star is guarded, as it would be read as an argument of a rule."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))
    return "{}" + escaped if escaped.startswith(("[", "*", "(")) else escaped


def _character(character: str) -> str:
    spelled = unicode_to_latex(character, unknown_char_warning=False).replace("|", r"\textbar{}")
    if " " <= character <= "~" or _PLAIN_LATEX.fullmatch(spelled):
        return spelled
    bare = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()
    stand_in = bare if bare.isalnum() else f"[U+{ord(character):04X}]"
    return f"{_EITHER}{{{character if character.isprintable() else ''}}}{{{stand_in}}}"
