"""An analysis as LaTeX, Markdown or plain text. Names and questions stay text in each."""

import re
import textwrap
from collections.abc import Iterator

from surveys.analysis.analyze import AnyAnalysis
from surveys.analysis.ratings import RatingAnalysis
from surveys.results import ratings, tables
from surveys.results.tables import Table

LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "–": "--"}
)


def one_line(text: str) -> str:
    """Without line breaks or control characters, which would end a table's row or steer a terminal."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def latex_text(text: str) -> str:
    return one_line(text).translate(LATEX)


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|#$~&]|<(?! )|^[>+=-](?!\d)", r"\\\g<0>", one_line(text))


def _parts(analysis: AnyAnalysis) -> Iterator[tuple[str, list[str], list[Table]]]:
    """Each question with its sentences and tables, then the tables of the whole study under no heading."""
    whole = tables.of_study(analysis)
    if isinstance(analysis, RatingAnalysis):
        for rated in analysis.questions:
            yield rated.question, [gap.sentence for gap in rated.differences], ratings.of_question(rated, analysis)
        whole = [ratings.personalities(analysis)] * bool(analysis.personalities) + whole
    else:
        for question in analysis.questions:
            sentences = [f"{found.sentence} {found.caveat}" for found in question.comparisons]
            sentences += [found.sentence for found in (question.side_bias, question.length) if found]
            yield question.question, sentences, tables.of_question(question, analysis)
    yield "", [], whole


def _sections(analysis: AnyAnalysis) -> Iterator[tuple[str, Table]]:
    return ((question, table) for question, _, found in _parts(analysis) for table in found)


def _caption(question: str, table: Table, analysis: AnyAnalysis) -> str:
    """Tables get pasted into papers one at a time, so each carries the warnings."""
    title = f"{table.caption}: “{question}”" if question else f"{table.caption}."
    return " ".join(filter(None, [title, table.note, *analysis.warnings]))


def latex(analysis: AnyAnalysis) -> str:
    lines = [r"% Needs \usepackage{booktabs} and \usepackage{graphicx}."]
    for question, table in _sections(analysis):
        header, *rows = (" & ".join(map(latex_text, row)) + r" \\" for row in [table.header, *table.rows])
        lines += [
            "",
            r"\begin{table*}",
            r"\centering",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\caption{{{latex_text(_caption(question, table, analysis))}}}",
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"


def markdown(analysis: AnyAnalysis) -> str:
    lines = []
    for question, table in _sections(analysis):
        header, *rows = (f"| {' | '.join(map(markdown_text, row))} |" for row in [table.header, *table.rows])
        rule = "| --- |" + " ---: |" * (len(table.header) - 1)
        lines += [markdown_text(_caption(question, table, analysis)), "", header, rule, *rows, ""]
    return "\n".join(lines)


def _plain_table(table: Table) -> list[str]:
    rows = [[one_line(cell) for cell in row] for row in [table.header, *table.rows]]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join(["", name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
    return ["", one_line(table.caption), *lines, *_wrapped(table.note, "  ")]


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(one_line(text), 110, initial_indent=indent, subsequent_indent=indent)


def plain(analysis: AnyAnalysis) -> str:
    lines = [line for text in [*analysis.warnings, analysis.stage, *analysis.notes] for line in _wrapped(text)]
    for question, sentences, found in _parts(analysis):
        if title := one_line(question):
            lines += ["", title, "=" * min(len(title), 110)]
        lines += [line for sentence in sentences for line in _wrapped(sentence)]
        lines += [line for table in found for line in _plain_table(table)]
    lines += [line for change in analysis.changes for line in _wrapped(f"Changed after launch: {change}")]
    return "\n".join(lines).strip("\n")
