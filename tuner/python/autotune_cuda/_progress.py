"""The progress bar, in a terminal or a notebook. Tuning that ends at once draws none."""

import sys
from typing import Any


class ProgressBar:
    def __init__(self) -> None:
        self._bar: Any = None

    def show(self, text: str, done: int, planned: int) -> None:
        """`planned` is 0 where it is not known."""
        if self._bar is not None and done < self._bar.n:
            self.close()  # Another size has begun.
        if self._bar is None:
            # The import is slow, and a lookup does not need it.
            from tqdm.auto import tqdm  # noqa: PLC0415

            self._bar = tqdm(unit=" configs", delay=0.5, leave=False, disable=not is_watched())
        self._bar.total = planned or None
        self._bar.set_description(text, refresh=False)
        self._bar.update(done - self._bar.n)

    def write(self, line: str) -> None:
        """Prints a note of the program's, where the bar does not overwrite it."""
        if self._bar is not None:
            self._bar.clear()
        sys.stderr.write(line)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None


def is_watched() -> bool:
    """A log file gets no bar."""
    return sys.stderr.isatty() or "ipykernel" in sys.modules
