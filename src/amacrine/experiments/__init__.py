"""Published experiments. Each is a module whose `run(folder, seed)` returns its claims and its figures."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Claim:
    """What a source says, what was measured of it, and the least or most at which the two agree."""

    experiment: str
    published: str
    measure: str
    value: float
    low: float | None = None
    high: float | None = None
    passed: bool = field(init=False)

    def __post_init__(self) -> None:
        held = (self.low is None or self.value >= self.low) and (self.high is None or self.value <= self.high)
        object.__setattr__(self, "passed", held)

    def __str__(self) -> str:
        limits = {"at least": self.low, "at most": self.high}
        needed = " and ".join(f"{word} {limit:g}" for word, limit in limits.items() if limit is not None)
        measured = f"{self.value:.2f} {self.measure} (must be {needed})"
        return f"{self.experiment}: {self.published}. Measured: {measured}"
