"""The index: every numbered equation of both papers, with its check and verdict."""

import re

from derivations.catalogue import build, names
from derivations.page import FailedStep, Page, Step, place

SLOW = True
EQUATIONS = {"Tanaka": 13, "Sano": 20}


def anchor(heading: str) -> str:
    """The fragment that GitHub gives a heading."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def numbers(step: Step) -> list[int]:
    """The equations that a step checks. A figure is none."""
    return [int(part) for part in str(step.equation).split(",") if part.strip().isdigit()]


def row(name: str, step: Step) -> list[str]:
    verdict = step.verdict.replace("this form fails", "**this form fails**")
    return [f"[{place(str(step.equation))}]({name}.md#{anchor(step.section)})", step.statement, verdict]


def page() -> Page:
    pages = {name: build(name) for name in names() if name != "index"}
    page = Page("Derivations")
    page.text(
        """Each page is written by the program beside it, which computes and checks every step and stops if
        one fails. `python -m derivations` rewrites the pages, and a test keeps them current. *Proved* means
        by exact algebra, for the case that the step names. *Consistent* means only that the numbers agree."""
    )
    page.text("\n".join(f"- [{each.title}]({name}.md)" for name, each in pages.items()))
    page.text(
        """The forms that fail are those of machine transcriptions of the papers, so the fault need not be the
        authors'. Each is listed with the form that holds."""
    )
    for paper, count in EQUATIONS.items():
        steps = [
            (name, step)
            for name, each in pages.items()
            if each.paper == paper
            for step in each.steps
            if step.equation
        ]
        steps.sort(key=lambda found: min(numbers(found[1]), default=count + 1))
        page.section(paper)
        page.table(["Equation", "Statement", "Verdict"], [row(*found) for found in steps])
        confirmed = {number for _, step in steps if "fails" not in step.verdict for number in numbers(step)}
        unchecked = sorted(set(range(1, count + 1)) - confirmed)
        if unchecked:
            raise FailedStep(f"no step confirms {paper}'s equations {unchecked}")
    return page
