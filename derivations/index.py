"""The index: every numbered equation of both papers, with its check and verdict.

It is read from the committed pages, each of which a test compares with its program.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from derivations.catalogue import names, path_of
from derivations.page import FailedStep, Page

EQUATIONS = {"Tanaka": 13, "Sano": 20}
_HEADING_OR_STEP = re.compile(r"^## (.*)$|^> \*\*(.*?)\*\* (.*)\n>\n> \*(.*)\.\*$", re.MULTILINE)


class Entry(NamedTuple):
    place: str
    section: str
    statement: str
    verdict: str

    @property
    def numbers(self) -> list[int]:
        """The equations that the step checks. A figure is none."""
        return [int(part) for part in self.place.strip("()").split(",") if part.strip().isdigit()]

    def row(self) -> list[str]:
        verdict = self.verdict.replace("This form fails", "**This form fails**")
        return [self.place, self.section, self.statement, verdict]


def entries(name: str, markdown: str) -> Iterator[Entry]:
    """The steps of a page that name their place in the paper."""
    section = ""
    for heading, place, statement, verdict in _HEADING_OR_STEP.findall(markdown):
        if heading:
            anchor = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
            section = f"[{heading}]({name}.md#{anchor})"
        else:
            # In a table, Markdown would read LaTeX's \| as a single bar.
            yield Entry(place, section, statement.replace(r"\|", r"\Vert "), verdict)


def page() -> Page:
    pages = {name: path_of(name).read_text(encoding="utf-8") for name in names() if name != "index"}
    page = Page("Derivations")
    page.text(
        """Each page is written by the program beside it, which computes and checks every step and stops if
        one fails. `python -m derivations` rewrites the pages, and a test keeps them current. *Proved* means
        by exact algebra, for the case that the step names. *Consistent* means only that the numbers agree."""
    )
    titles = {name: re.findall(r"^# (.*)", text, re.MULTILINE)[0] for name, text in pages.items()}
    page.text("\n".join(f"- [{title}]({name}.md)" for name, title in titles.items()))
    page.text(
        """The forms that fail are those of machine transcriptions of the papers, so the fault need not be the
        authors'. Each is listed with the form that holds."""
    )
    for paper, count in EQUATIONS.items():
        own = {name: text for name, text in pages.items() if f"Paper: {paper}." in text.splitlines()[0]}
        found = [entry for name, text in own.items() for entry in entries(name, text)]
        found.sort(key=lambda entry: min(entry.numbers, default=count + 1))
        confirmed = {
            n for entry in found if not entry.verdict.startswith("This form fails") for n in entry.numbers
        }
        if unchecked := sorted(set(range(1, count + 1)) - confirmed):
            raise FailedStep(f"no step confirms {paper}'s equations {unchecked}")
        page.section(paper)
        page.table(["Equation", "Section", "Statement", "Verdict"], map(Entry.row, found))
    return page
