"""The first run after installing compiles the hot loops, and would seem to hang."""

from numba.core.event import Event, Listener
from rich.progress import Progress


class CompilingNote(Listener):  # type: ignore[misc]
    """Says so once, above a progress bar that is shown."""

    def __init__(self, bar: Progress) -> None:
        self._console = None if bar.disable else bar.console

    def on_start(self, event: Event) -> None:
        console, self._console = self._console, None
        if console:
            console.print("Compiling for this machine, which takes up to a minute. Later runs start at once.")

    def on_end(self, event: Event) -> None:
        pass
