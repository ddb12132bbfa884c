"""A sheet as Markdown, CSV and LaTeX. No label or name can turn into markup or a formula."""

import math
import re
from dataclasses import replace
from itertools import pairwise
from urllib.parse import quote

from orchestrator.ablation.sheet import Block, Sheet
from trainables.data.text import as_cell, csv_text

MAX_LATEX_COLUMNS = 5  # More would be scaled down until nobody can read them.

_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},  # After \\ they would be its arguments.
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
    }
)


def as_markdown(sheet: Sheet) -> str:
    parts = [f"# {_markdown(sheet.title)}", *(f"**{_markdown(v)}**" for v in sheet.verdicts)]
    for block in sheet.blocks:
        head, *body = ([_markdown(text) for text in row] for row in block.grid())
        rows = [head, [":--", *["--:"] * len(block.columns)], *body]
        parts += [f"## {_markdown(block.title)}", "\n".join(f"| {' | '.join(r)} |" for r in rows)]
    parts += [f"![Plot]({quote(sheet.table.name)}.png)", "## Notes"]
    parts.append("\n".join(f"- {_markdown(note)}" for note in sheet.notes))
    return "\n\n".join(parts) + "\n"


def as_csv(sheet: Sheet) -> str:
    """One line for each figure, with nothing rounded."""
    names = ["block", "row", "kind", "column", "mean", "low", "high", "by_seed", "source"]
    rows: list[list[object]] = [[*names, "synthetic"]]
    for block in sheet.blocks:
        for line in block.lines:
            for column in (column for column in block.columns if column in line.figures):
                numbers: list[object] = ["", "", "", ""]
                if figure := line.figures[column]:
                    by_seed = list(figure.values) if line.kind == "ours" else ""
                    numbers = [figure.mean, *(figure.interval or ("", "")), by_seed]
                labels = map(as_cell, (block.title, line.label, line.kind, column))
                rows.append([*labels, *numbers, as_cell(line.source), sheet.synthetic])
    return csv_text(rows)


def as_latex(sheet: Sheet) -> str:
    """A float for `\\input`."""
    lines = [r"% Needs \usepackage{graphicx}.", r"\begin{table*}", r"\centering"]
    lines.append(rf"\caption{{{_latex(' '.join([f'{sheet.title}.', *sheet.verdicts]))}}}")
    for block in sheet.blocks:
        lines.append(rf"\medskip {_latex(block.title)}\par\smallskip")
        lines += [line for part in _narrow_parts(block) for line in _tabular(part)]
    lines.append(rf"\parbox{{\linewidth}}{{\footnotesize {_latex(' '.join(sheet.notes))}}}")
    return "\n".join([*lines, r"\end{table*}", ""])


def _narrow_parts(block: Block) -> list[Block]:
    count = math.ceil(len(block.columns) / MAX_LATEX_COLUMNS)
    edges = [part * len(block.columns) // count for part in range(count + 1)]
    return [replace(block, columns=block.columns[start:end]) for start, end in pairwise(edges)]


def _tabular(block: Block) -> list[str]:
    head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in block.grid())
    return [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * len(block.columns)}}}",
        *[r"\hline", head, r"\hline", *body, r"\hline"],
        r"\end{tabular}}\par\medskip",
    ]


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~$]", r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    escaped = " ".join(text.split()).translate(_LATEX)
    quoted = re.sub(r'"([^"]*)"', r"``\1''", escaped)
    unjoined = re.sub(r"-(?=-)", "-{}", quoted)  # LaTeX would make a dash of them.
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", unjoined)
