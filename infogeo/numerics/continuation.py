"""Step control for following a solution as a parameter goes from 0 to 1."""

from dataclasses import dataclass


@dataclass
class Continuation:
    """The caller solves at ``target``, starting from its solution at ``reached``, and accepts or rejects.

    Examples
    --------
    >>> path = Continuation()
    >>> path.reject(), path.accept(growth=2), path.reached, path.target
    (None, None, 0.5, 1.0)
    """

    stride: float = 1.0
    reached: float = 0.0

    @property
    def target(self) -> float:
        """Where to solve next."""
        return min(1.0, self.reached + self.stride)

    @property
    def length(self) -> float:
        return self.target - self.reached

    @property
    def is_done(self) -> bool:
        return self.reached == 1

    def accept(self, growth: float = 1.0, longest: float = 1.0) -> None:
        """Move to the target, and make the next step so many times as long."""
        self.reached, self.stride = self.target, min(growth * self.length, longest)

    def reject(self, shrinkage: float = 2.0) -> None:
        """Stay, and try a step so many times shorter."""
        self.stride = self.length / shrinkage
