"""The segments that the programme and the dependence name, among those that the claims have."""

from collections.abc import Sequence

from lossmodel.arrays import Floats
from lossmodel.config.origin import Keys, Problem
from lossmodel.config.programme import is_possible
from lossmodel.config.schema import Config, label_key
from lossmodel.config.values import suggestion
from lossmodel.formatting import listed

CORRELATION = ("dependence", "rank_correlation")


class SegmentNames:
    def __init__(self, config: Config, names: Sequence[str]) -> None:
        self.config, self.names = config, list(names)
        self._places = {label_key(name, config.claims.match_case): n for n, name in enumerate(names)}

    def place(self, name: str, keys: Keys = CORRELATION) -> int:
        place = self._places.get(label_key(name, self.config.claims.match_case))
        if place is None:
            hint = suggestion(name, self.names) or f" The claims have {listed(self.names, 10)}"
            raise self.config.origin.refusal([Problem(keys, f"{name!r} is not a segment.{hint}")])
        return place

    def covered(self) -> list[list[int]]:
        """The places of the segments that each step of the programme covers."""
        return [
            [self.place(name, ("programme", n, "segments")) for name in step.segments or self.names]
            for n, step in enumerate(self.config.programme)
        ]

    def correlations(self) -> Floats | None:
        if (dependence := self.config.dependence) is None:
            return None
        count = len(self.names)
        try:
            if is_possible(table := dependence.table(count, self.place)):
                return table
            reason = (
                f"is impossible for {count} segments, whose average cannot be below {-1 / (count - 1):.3g}"
            )
        except ValueError as error:  # two spellings of one pair
            reason = str(error)
        raise self.config.origin.refusal([Problem(CORRELATION, reason)])

    def check(self) -> None:
        """Refuse at once what would otherwise fail after the fits."""
        self.covered()
        self.correlations()
