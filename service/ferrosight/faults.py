"""Faults that are reported but stop nothing."""

import logging

log = logging.getLogger("ferrosight")


class Fault:
    """The present fault of one part. It is logged when it changes, so a month's outage is two lines."""

    def __init__(self, part: str) -> None:
        self._part = part
        self.message: str | None = None

    def report(self, message: str) -> None:
        if message != self.message:
            log.warning("%s: %s", self._part, message)
        self.message = message

    def clear(self) -> None:
        if self.message is not None:
            log.info("%s: working again", self._part)
        self.message = None
