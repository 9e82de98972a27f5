"""Rolling rate-limit windows over the attempts that an entry has started since boot."""

from dataclasses import dataclass
from math import inf


@dataclass(slots=True)
class Window:
    length: int
    count: int
    oldest: int = 0  # The index of the first start that is still inside it.


class Windows:
    __slots__ = ("starts", "windows")

    def __init__(self) -> None:
        # Kept even with no window set, so that one added in mid-run counts them.
        self.starts: list[float] = []
        self.windows: list[Window] = []

    def configure(self, counts: dict[int, int]) -> None:
        self.windows = [Window(length, count) for length, count in sorted(counts.items())]

    def used(self, window: Window, now: float) -> int:
        """Count the starts inside `window`. One leaves it exactly its length after it was made."""
        used = len(self.starts) - window.oldest
        while used and self.starts[-used] + window.length <= now:
            window.oldest += 1
            used -= 1
        return used

    @property
    def may_be_full(self) -> bool:
        """Quicker than counting, since it counts starts that may have left by now."""
        for window in self.windows:  # noqa: SIM110 (a generator is slower)
            if len(self.starts) - window.oldest >= window.count:
                return True
        return False

    def edge(self, now: float) -> float:
        """Return the earliest time, from now on, at which every window allows a start."""
        for window in self.windows:
            if len(self.starts) >= window.count:
                now = max(now, self.starts[-window.count] + window.length)
        return now

    def next_exit(self, now: float) -> float:
        """Return when a start next leaves a window."""
        soonest = inf
        for window in self.windows:
            if self.used(window, now):
                leaves_at = self.starts[window.oldest] + window.length
                if leaves_at < soonest:
                    soonest = leaves_at
        return soonest
