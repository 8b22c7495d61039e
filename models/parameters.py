"""The base of every system's parameters: declared once, then checked, documented and made into flags."""

import numbers
from dataclasses import dataclass, field, fields
from typing import Any, Self

from amacrine.models.errors import InputError


@dataclass(frozen=True)
class Bounded:
    """What a number means, and the values that it may take."""

    kind: type[int] | type[float]
    low: float
    high: float
    help: str

    @property
    def allowed(self) -> str:
        return f"{'a whole' if self.kind is int else 'a'} number from {self.low:.10g} to {self.high:.10g}"

    def check(self, name: str, value: Any) -> Any:
        """`value` as a plain Python number, if it is allowed."""
        kind = numbers.Integral if self.kind is int else numbers.Real
        number: Any = value
        if isinstance(value, bool) or not isinstance(value, kind) or not self.low <= number <= self.high:
            raise InputError(f"{spelled(name)} is {value!r}; it must be {self.allowed}")
        return self.kind(number)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def spelled(name: str) -> str:
    """A parameter's name for a message, as both Python and the command line write it."""
    return f"{name} ({flag(name)})"


def parameter(
    default: float | None, kind: type[int] | type[float], low: float, high: float, help: str
) -> Any:
    """A field of `Parameters`. One whose default is None may be left None."""
    return field(default=default, metadata={"bounds": Bounded(kind, low, high, help)})


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """Frozen and self-checking. Subclasses derive every width and table from their fields."""

    def __post_init__(self) -> None:
        for name, (default, bounds) in self.declared().items():
            value = getattr(self, name)
            if value is not None or default is not None:
                object.__setattr__(self, name, bounds.check(name, value))

    @classmethod
    def declared(cls) -> dict[str, tuple[Any, Bounded]]:
        """Each parameter's default and bounds."""
        return {each.name: (each.default, each.metadata["bounds"]) for each in fields(cls)}

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> Self:
        known = cls.declared()
        for name in values:
            if name not in known:
                raise InputError(f"there is no parameter {name!r}; use one of {', '.join(known)}")
        return cls(**values)
