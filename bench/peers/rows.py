"""One measurement, as it is printed and as it is kept in JSON."""

from dataclasses import dataclass


class PeerError(Exception):
    """A program failed, or its pixels differ from ours."""


class Unavailable(Exception):
    """A part needs something that this machine lacks."""


@dataclass
class Row:
    part: str
    operation: str
    backend: str
    box: str
    images: int
    seconds: float
    error: float | None = None
    versus: str | None = None  # what `ratio` compares with
    ratio: float | None = None  # this time over that one
    target: float | None = None  # the largest ratio that is aimed for
    peak_bytes: int | None = None
    peak_target: int | None = None

    @property
    def images_per_second(self) -> float:
        return self.images / self.seconds

    def against(self, name: str, seconds: float, target: float | None = None) -> "Row":
        self.versus, self.ratio, self.target = name, self.seconds / seconds, target
        return self

    def comparison(self) -> str:
        if self.ratio is None:
            return ""
        if self.target is None:
            return f"{self.ratio:.2f} x {self.versus}"
        verdict = "met" if self.ratio <= self.target else "MISSED"
        if self.target < 1:
            goal = f"target {1 / self.target:.3g}, {verdict}"
            return f"{1 / self.ratio:.1f} times as fast as {self.versus} ({goal})"
        return f"{self.ratio:.2f} x {self.versus} (target {self.target:g}, {verdict})"

    def memory(self) -> str:
        if self.peak_bytes is None:
            return ""
        missed = self.peak_target is not None and self.peak_bytes > self.peak_target
        goal = f" (target {self.peak_target / 1e6:.0f}, MISSED)" if self.peak_target else ""
        return f"{self.peak_bytes / 1e6:.0f} MB{goal if missed else ''}"

    def __str__(self) -> str:
        error = "" if self.error is None else f"error {self.error:.1e}"
        rate = f"{self.images_per_second:,.0f} a second" if self.part == "loader" else ""
        notes = ", ".join(filter(None, (rate, self.comparison(), self.memory(), error)))
        work = f"{self.operation:<15} {self.images:>6} x {self.box:<6} {self.backend:<21}"
        return f"{work} {duration(self.seconds):>9}  {notes}"


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} µs"
    return f"{seconds * 1e3:.2f} ms" if seconds < 0.1 else f"{seconds:.2f} s"
