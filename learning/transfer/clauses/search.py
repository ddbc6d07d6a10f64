"""The search for the clause with the best F score, on bitsets.

Each literal is a row of bits for each object of its "some" variable, with a bit for each example. A clause keeps such
rows for each of its variables, so literals that share one are joined object by object before "some" is taken.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from touchline.core.bits import count_bits
from touchline.core.kernel import inline_kernel, kernel
from touchline.learning.transfer.clauses.clause import Atom, Bools, Clause, Floats, Head, Ints, Literal

Bits = NDArray[np.uint64]

# §6.1 of the paper.
THRESHOLDS = 25
MAX_LITERALS = 7
BETA_SQUARED = 0.1

# A larger class is sampled, and its examples are weighted to match.
MAX_EXAMPLES = 4096
# What a literal must add to F. Without a price, the last few only cut out single examples.
_PRICE = 0.004
# Thresholds are round numbers, at least so many across the values seen.
_GRID = 30


class Examples(NamedTuple):
    """States, each with one of a head's actions (by its position among them) and whether a clause should hold."""

    states: Floats
    instances: Ints
    positive: Bools

    def take(self, rows: Ints | Bools) -> "Examples":
        return Examples(self.states[rows], self.instances[rows], self.positive[rows])


class Score(NamedTuple):
    """How a clause does on some examples."""

    positives: int
    negatives: int
    true: int  # the positives that it covers
    false: int

    @classmethod
    def of(cls, clause: Clause, examples: Examples) -> "Score":
        covered, positive = clause.covers(examples.states, examples.instances), examples.positive
        return cls(*(int(each.sum()) for each in (positive, ~positive, covered & positive, covered & ~positive)))

    @property
    def precision(self) -> float:
        return self.true / max(self.true + self.false, 1)

    @property
    def recall(self) -> float:
        return self.true / max(self.positives, 1)


def best_clause(
    head: Head, examples: Examples, *, beta_squared: float = BETA_SQUARED, literals: int = MAX_LITERALS, beam: int = 10
) -> Clause:
    """The best clause that a beam search finds, by F = (1 + β²) · precision · recall / (β² · precision + recall).

    The same examples always give the same clause. It has no literals if none helps.
    """
    if examples.positive.all() or not examples.positive.any():
        return Clause(head)
    space = _Space(head, examples, beta_squared)
    return Clause(head, tuple(space.literals[i] for i in space.search(literals, beam)))


class _Found(NamedTuple):
    worth: float  # F, less the price of the literals
    body: tuple[int, ...]


class _Space:
    """All the literals for some examples, as bits. The positives fill the first words, and the negatives the rest."""

    def __init__(self, head: Head, examples: Examples, beta_squared: float) -> None:
        self._beta_squared = beta_squared
        rng = np.random.default_rng(0)
        classes = [np.flatnonzero(examples.positive), np.flatnonzero(~examples.positive)]
        self._totals = np.array([len(rows) for rows in classes])
        classes = [rng.permutation(rows)[:MAX_EXAMPLES] for rows in classes]
        self._weights = self._totals / [len(rows) for rows in classes]
        self._positives = len(classes[0])
        sample = examples.take(np.concatenate(classes))
        self._everything = self._pack(np.ones(len(sample.positive), np.bool_))

        self.literals: list[Literal] = []
        blocks, layout, runs = [], [], []
        variables: dict[str, int] = {}  # the first of each one's rows in a clause
        self._variable_rows: list[slice] = []
        row = 0
        for atom in head.atoms:
            values = atom.values(sample.states, sample.instances)
            thresholds = self._thresholds(atom, values)
            if not len(thresholds):
                continue
            if atom.variable not in variables:
                first = self._variable_rows[-1].stop if variables else 0
                variables[atom.variable] = len(variables)
                self._variable_rows.append(slice(first, first + len(values)))
            variable = variables[atom.variable]
            for above, compare in ((True, np.greater_equal), (False, np.less_equal)):
                runs.append(len(self.literals))
                blocks.append(self._pack(compare(values, thresholds[:, None, None])).reshape(-1, len(self._everything)))
                for threshold in thresholds.tolist():
                    self.literals.append(Literal(atom, above, threshold))
                    layout.append((row, len(values), variable, self._variable_rows[variable].start))
                    row += len(values)
        self._bits = np.concatenate(blocks) if blocks else self._everything[None]
        self._layout = np.array(layout, np.int64)
        # A run is the literals that differ only in their threshold.
        self._runs = np.array([*runs, len(self.literals)])
        self._run_of = np.repeat(np.arange(len(runs)), np.diff(self._runs)).tolist()

    def search(self, length: int, width: int) -> tuple[int, ...]:
        best = _Found(float(self._f(*self._totals)), ())
        beam = [best] if self.literals else []
        for _ in range(length):
            children = sorted((child for parent in beam for child in self._extensions(parent.body, width)), key=_rank)
            # One clause for each set of runs, or the beam would fill with neighbouring thresholds.
            distinct: dict[frozenset[int], _Found] = {}
            for child in children:
                distinct.setdefault(frozenset(self._run_of[i] for i in child.body), child)
            beam = list(distinct.values())[:width]
            if beam:
                beam[0] = self._polish(beam[0])
                best = min(best, beam[0], key=_rank)
        return tuple(sorted(best.body))

    def _polish(self, found: _Found) -> _Found:
        """Drop or replace literals while that helps. One that was chosen early is usually too tight by now."""
        while True:
            before = found
            for literal in before.body:
                rest = tuple(i for i in found.body if i != literal)
                found = min(found, self._judge(rest), *self._extensions(rest, 1), key=lambda each: -each.worth)
            if found is before:
                return found

    def _extensions(self, body: tuple[int, ...], count: int) -> Iterator[_Found]:
        """The best clauses with one more literal, each from another run."""
        rows, some = self._cover(body)
        others = np.array([np.bitwise_and.reduce(np.delete(some, i, axis=0)) for i in range(len(some))])
        covered = np.empty((len(self.literals), 2), np.int64)
        _count(self._bits, self._layout, rows, others & self._everything, _words(self._positives), others[0], covered)
        worth = self._f(*(covered * self._weights).T) - _PRICE * (len(body) + 1)
        of_run = np.maximum.reduceat(worth, self._runs[:-1])
        of_run[[self._run_of[i] for i in body]] = -np.inf
        for run in np.argsort(-of_run, kind="stable")[:count]:
            if of_run[run] > 0:
                first, stop = self._runs[run : run + 2]
                yield _Found(float(of_run[run]), (*body, int(first + worth[first:stop].argmax())))

    def _judge(self, body: tuple[int, ...]) -> _Found:
        counts = np.bitwise_count(np.bitwise_and.reduce(self._cover(body)[1]))
        covered = [part.sum() for part in np.split(counts, [_words(self._positives)])]
        return _Found(float(self._f(*(covered * self._weights))) - _PRICE * len(body), body)

    def _cover(self, body: tuple[int, ...]) -> tuple[Bits, Bits]:
        """Where each variable's literals hold: for each of its objects, and for some."""
        rows = np.tile(self._everything, (self._variable_rows[-1].stop, 1))
        for first, objects, _, own in self._layout[list(body)].tolist():
            rows[own : own + objects] &= self._bits[first : first + objects]
        return rows, np.array([np.bitwise_or.reduce(rows[part]) for part in self._variable_rows])

    def _f(self, true: Floats, false: Floats) -> Floats:
        return np.asarray((1 + self._beta_squared) * true / (self._beta_squared * self._totals[0] + true + false))

    def _pack(self, holds: Bools) -> Bits:
        parts = np.split(holds, [self._positives], axis=-1)
        packed = np.zeros((*holds.shape[:-1], 8 * sum(_words(part.shape[-1]) for part in parts)), np.uint8)
        for first, part in zip((0, 8 * _words(self._positives)), parts, strict=True):
            packed[..., first : first + (part.shape[-1] + 7) // 8] = np.packbits(part, axis=-1)
        return packed.view(np.uint64)

    def _thresholds(self, atom: Atom, values: Floats) -> Floats:
        """The round numbers with the most information gain, among those that split the target's values too."""
        highest, lowest = np.fmax.reduce(values), np.fmin.reduce(values)
        grid = _round_numbers(np.fmin.reduce(lowest), np.fmax.reduce(highest))
        grid = grid[(atom.span[0] < grid) & (grid < atom.span[1])]
        left = np.full(len(grid), np.inf)
        for ends, sign in ((-highest, -1), (lowest, 1)):
            classes = np.split(ends, [self._positives])
            covered = self._weights * np.transpose(
                [np.sort(each).searchsorted(sign * grid, "right") for each in classes]
            )
            left = np.minimum(left, _entropy(covered) + _entropy(np.maximum(self._totals - covered, 0)))
        return np.sort(grid[np.argsort(left, kind="stable")[:THRESHOLDS]])


def _rank(found: _Found) -> float:
    return -found.worth


def _words(bits: int) -> int:
    return (bits + 63) // 64


def _entropy(counts: Floats) -> Floats:
    """For rows of two classes' counts, the entropy times the size."""
    sizes = counts.sum(axis=1)
    return np.asarray(xlogy(sizes, sizes) - xlogy(counts, counts).sum(axis=1))


def _round_numbers(low: float, high: float) -> Floats:
    """The multiples of 1, 2 or 5 times a power of ten between two numbers, as they read back from print."""
    if not high > low:
        return np.empty(0)
    power = math.floor(math.log10((high - low) / _GRID))
    digit = max(each for each in (1, 2, 5) if each == 1 or each * 10.0**power <= (high - low) / _GRID)
    step = digit * 10.0**power
    return np.array([float(f"{i * digit}e{power}") for i in range(math.ceil(low / step), math.floor(high / step) + 1)])


@kernel
def _count(bits: Bits, layout: Ints, rows: Bits, others: Bits, split: int, some: Bits, covered: Ints) -> None:
    """The positives and negatives that a clause would cover with each further literal. `some` is room to work in."""
    for literal in range(len(layout)):
        first, objects, variable, own = layout[literal]
        for word in range(len(some)):
            some[word] = bits[first, word] & rows[own, word]
        for i in range(1, objects):
            for word in range(len(some)):
                some[word] |= bits[first + i, word] & rows[own + i, word]
        covered[literal, 0] = _common(some[:split], others[variable, :split])
        covered[literal, 1] = _common(some[split:], others[variable, split:])


@inline_kernel
def _common(first: Bits, second: Bits) -> int:
    """How many bits are set in both."""
    total = 0
    for word in range(len(first)):
        total += count_bits(first[word] & second[word])
    return total
