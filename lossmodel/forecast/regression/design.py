"""The regression's columns, and the sums over claims that its fit needs."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from lossmodel.arrays import Flags, Floats, Ints

CHUNK = 1 << 13  # rows at once, which keeps the work in the processor's cache


@dataclass(frozen=True)
class Design:
    """The matrix Z: numeric columns, then a column for each level of each factor, held as codes."""

    numbers: Floats  # (columns, rows)
    codes: tuple[Ints, ...] = ()
    levels: tuple[int, ...] = ()

    def __len__(self) -> int:
        return self.numbers.shape[1]

    @property
    def width(self) -> int:
        return len(self.numbers) + sum(self.levels)

    @property
    def blocks(self) -> list[slice]:
        """Each factor's columns."""
        return [slice(*ends) for ends in pairwise(accumulate(self.levels, initial=len(self.numbers)))]

    def take(self, rows: Ints | Flags | slice) -> Self:
        return type(self)(self.numbers[:, rows], tuple(codes[rows] for codes in self.codes), self.levels)

    def with_factor(self, codes: Ints, levels: int) -> Self:
        return type(self)(self.numbers, (*self.codes, codes), (*self.levels, levels))

    def times(self, effects: Floats) -> Floats:
        """Z b, for one b or a row of them."""
        total = effects[..., : len(self.numbers)] @ self.numbers
        for codes, block in zip(self.codes, self.blocks, strict=True):
            total += effects[..., block][..., codes]
        return total

    def sums(self, weights: Floats) -> Floats:
        """Z' w."""
        by_level = [np.bincount(codes, weights, n) for codes, n in zip(self.codes, self.levels, strict=True)]
        return np.concatenate([self.numbers @ weights, *by_level])

    def sums_by(self, groups: Ints, count: int, weights: Floats) -> Floats:
        """Z' w within each group: (columns, groups)."""
        numeric = [np.bincount(groups, weights * column, count) for column in self.numbers]
        crossed = [
            np.bincount(codes * count + groups, weights, n * count).reshape(n, count)
            for codes, n in zip(self.codes, self.levels, strict=True)
        ]
        return np.vstack([np.reshape(numeric, (-1, count)), *crossed])

    def gram(self, weights: Floats) -> Floats:
        """Z' W Z."""
        gram, numeric = np.zeros((self.width, self.width)), len(self.numbers)
        for rows in (slice(start, start + CHUNK) for start in range(0, len(self), CHUNK)):
            gram[:numeric, :numeric] += (self.numbers[:, rows] * weights[rows]) @ self.numbers[:, rows].T
        for k, block in enumerate(self.blocks):
            earlier = Design(self.numbers, self.codes[:k], self.levels[:k])
            gram[: block.start, block] = earlier.sums_by(self.codes[k], self.levels[k], weights)
            gram[block, block] = np.diag(np.bincount(self.codes[k], weights, self.levels[k]))
        return np.triu(gram) + np.triu(gram, 1).T
