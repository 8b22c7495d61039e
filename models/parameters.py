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


@dataclass(frozen=True)
class Choice:
    """What a word means, and the words that it may be."""

    words: tuple[str, ...]
    help: str
    kind = str

    @property
    def allowed(self) -> str:
        return " or ".join(self.words)

    def check(self, name: str, value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in self.words:
            raise InputError(f"{spelled(name)} is {value!r}; it must be {self.allowed}")
        return value.lower()


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def spelled(name: str) -> str:
    """A parameter's name for a message, as both Python and the command line write it."""
    return f"{name} ({flag(name)})"


def parameter(
    default: float | None,
    kind: type[int] | type[float],
    low: float,
    high: float,
    help: str,
    *,
    core: bool = True,
) -> Any:
    """A field of `Parameters`. One whose default is None may be left None.

    `core` is false for a parameter that has no bearing on the hardware.
    """
    return field(default=default, metadata={"bounds": Bounded(kind, low, high, help), "core": core})


def choice(*words: str, help: str) -> Any:
    """A field of `Parameters` that is one of some words, by default the first."""
    return field(default=words[0], metadata={"bounds": Choice(words, help), "core": True})


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """Frozen and self-checking. Subclasses derive every width and table from their fields."""

    def __post_init__(self) -> None:
        for name, (default, bounds) in self.declared().items():
            value = getattr(self, name)
            if value is not None or default is not None:
                object.__setattr__(self, name, bounds.check(name, value))

    @classmethod
    def declared(cls) -> dict[str, tuple[Any, Bounded | Choice]]:
        """Each parameter's default and bounds."""
        return {each.name: (each.default, each.metadata["bounds"]) for each in fields(cls)}

    @classmethod
    def described(cls) -> dict[str, dict[str, Any]]:
        return {
            name: {"default": default, "allowed": bounds.allowed, "help": bounds.help}
            for name, (default, bounds) in cls.declared().items()
        }

    def of_core(self) -> dict[str, Any]:
        """The values that are set, and that shape a core."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.metadata["core"]}
        return {name: value for name, value in values.items() if value is not None}

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> Self:
        known = cls.declared()
        for name in values:
            if name not in known:
                raise InputError(f"there is no parameter {spelled(name)} here; use one of {', '.join(known)}")
        return cls(**values)
