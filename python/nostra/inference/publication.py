"""A report's table, written as text, Markdown, HTML or LaTeX. Users' text stays text in each."""

import html
import re
import textwrap
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_WIDTH = 100
_LONGEST_NAME = 40  # in LaTeX, longer names wrap

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # \\ would take them as its own
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "×": r"$\times$",
        "−": "$-$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "²": r"\textsuperscript{2}",
    }
)


class _Row(NamedTuple):
    cells: list[str]  # a name, the count, each outcome's effect, and the p-value
    is_indented: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `report` found. It prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    table : DataFrame
        A row per `term` and `category`, and per `outcome` of a multinomial logit. It has the term's
        `label`; the unweighted count `n`; the `estimate`, with its `lower` and `upper` limits; its
        `standard_error`, which for a ratio is that of its log; `is_reference`; the `span` between
        two numbers that are compared; and the whole term's `df`, `p_value` and `test`.
    overall : Series
        `n`, the share that is `explained` (R², or of the deviance), and the `test` that no term has
        an effect, with its `statistic`, `df` and `p_value`.
    measure : str
        What the estimates are: "Difference", "Odds ratio", "Rate ratio" or "Ratio of means".
    title, note : str
        The caption, and what a reader must know of the methods.
    """

    table: pd.DataFrame
    overall: pd.Series
    measure: str
    title: str
    note: str
    confidence: float

    def __repr__(self) -> str:
        rows = self._rows(2)
        widths = [max(map(len, own)) for own in zip(*(row.cells for row in rows), strict=True)]
        room = min(max(_WIDTH - sum(widths[1:]) - 2 * len(widths[1:]), 24), widths[0] + 2)
        lines = []
        for (name, *cells), is_indented in rows:
            indent = "  " * is_indented
            names = textwrap.wrap(name, room, initial_indent=indent, subsequent_indent=indent + " ")
            figures = "".join(c.rjust(w + 2) for c, w in zip(cells, widths[1:], strict=True))
            pairs = zip_longest(names, [figures], fillvalue="")
            lines += [(left.ljust(room) + right).rstrip() for left, right in pairs]
        parts = [textwrap.fill(self.title, _WIDTH), "\n".join(lines)]
        return "\n\n".join([*parts, textwrap.fill(self.note, _WIDTH)])

    def to_markdown(self, digits: int = 2) -> str:
        """A pipe table, between its title and its note. Small effects get more `digits`."""

        def escape(text: str) -> str:
            return re.sub(r"[\\`*_\[\]<>|~$&#!@^{}]|(?<=:)/|(?<=www)\.", r"\\\g<0>", text)

        lines = [
            "| " + "&emsp;" * row.is_indented + " | ".join(map(escape, row.cells)) + " |"
            for row in self._rows(digits)
        ]
        lines.insert(1, "|:--|" + "--:|" * (len(self._heads()) - 1))
        return "\n\n".join([escape(self.title), "\n".join(lines), escape(self.note)]) + "\n"

    def to_html(self, digits: int = 2) -> str:
        """A table with a caption, which a word processor can open."""

        def line(row: _Row, tag: str) -> str:
            looks = ["left" + "; padding-left: 2em" * row.is_indented, *["right"] * len(row.cells)]
            cells = zip(looks, map(html.escape, row.cells), strict=False)
            inner = "".join(f'<{tag} style="text-align: {a}">{b}</{tag}>' for a, b in cells)
            return f"<tr>{inner}</tr>\n"

        head, *rows = self._rows(digits)
        # The classes keep notebooks from reading $ and backslashes as mathematics.
        page = (
            '<div class="tex2jax_ignore mathjax_ignore">\n<table>\n'
            f"<caption>{html.escape(self.title)}</caption>\n<thead>{line(head, 'th')}</thead>\n"
            f"<tbody>\n{''.join(line(row, 'td') for row in rows)}</tbody>\n</table>\n"
            f"<p>{html.escape(self.note)}</p>\n</div>\n"
        )
        return page.encode("ascii", "xmlcharrefreplace").decode()

    def _repr_html_(self) -> str:
        return self.to_html()

    def to_latex(self, digits: int = 2) -> str:
        """A `table` environment. It needs the package booktabs."""

        def escape(text: str) -> str:
            return re.sub(r"-(?=-)", "-{}", text.translate(_LATEX))

        rows = self._rows(digits)
        head, *lines = (
            r"\quad " * row.is_indented + " & ".join(map(escape, row.cells)) + r" \\"
            for row in rows
        )
        is_long = max(len(row.cells[0]) for row in rows) > _LONGEST_NAME
        columns = (r"p{0.45\linewidth}" if is_long else "l") + "r" * (len(self._heads()) - 1)
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{escape(self.title)}}}"]
        body = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", head, r"\midrule", *lines]
        closing = [
            r"\bottomrule",
            r"\end{tabular}",
            rf"\par\smallskip\footnotesize {escape(self.note)}",
        ]
        return "\n".join([*opening, *body, *closing, r"\end{table}", ""])

    def _heads(self) -> list[str]:
        interval = f"{self.measure} ({100 * self.confidence:g}% CI)"
        outcomes = self.table["outcome"].unique() if "outcome" in self.table else []
        return ["", "n", *([f"{own}: {interval}" for own in outcomes] or [interval]), "p"]

    def _rows(self, digits: int) -> list[_Row]:
        rows = [_Row(self._heads())]
        n_outcomes = len(rows[0].cells) - 3
        for _, term in self.table.groupby("term", sort=False):
            lines, first = list(term.itertuples()), term.iloc[0]
            count = len(lines) // n_outcomes
            body = [
                [line.category, f"{line.n:,}", *(_effect(own, digits) for own in lines[k::count])]
                for k, line in enumerate(lines[:count])
            ]
            p_value = p_text(first["p_value"])
            if count == 1:
                name = ", ".join(filter(None, [first["label"], body[0][0]]))
                rows.append(_Row([name, *body[0][1:], p_value]))
            else:
                rows.append(_Row([first["label"], *[""] * (n_outcomes + 1), p_value]))
                rows += [_Row([*cells, ""], is_indented=True) for cells in body]
        return [_Row([one_line(cell) for cell in row.cells], row.is_indented) for row in rows]


def one_line(text: Any) -> str:
    return " ".join(str(text).split())


def p_text(p_value: float) -> str:
    return "" if np.isnan(p_value) else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _effect(line: Any, digits: int) -> str:
    if line.is_reference:
        return "reference"
    if np.isnan(line.estimate):
        return ""
    if 0 < (width := line.upper - line.lower) < 1:  # enough digits to tell the limits apart
        digits += int(np.clip(-np.log10(width) - 0.3, 0, 8))
    values = (line.estimate, line.lower, line.upper)
    estimate, lower, upper = (
        (f"{own:z,.{digits}f}" if abs(own) < 1e9 else f"{own:.2g}").replace("-", "−")
        for own in values
    )
    return f"{estimate} (no interval)" if np.isnan(width) else f"{estimate} ({lower}, {upper})"
