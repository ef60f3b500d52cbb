"""A progress bar that appears only when a run proves long and someone is watching."""

import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
PATIENCE_SECONDS = 1.0


def track(items: Sequence[Item], description: str) -> Iterator[Item]:
    """Yield the items, with a bar on a terminal's standard error or in a notebook after a second."""
    start = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - start > PATIENCE_SECONDS:
            yield from _with_bar(items, done, description)
            return
        yield item


def _with_bar(items: Sequence[Item], done: int, description: str) -> Iterator[Item]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield from items[done:]
        return
    with Progress(console=console, transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items[done:], total=len(items), completed=done, description=description)
