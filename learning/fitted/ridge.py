"""Ridge regression for all actions at once, when some of their weights are in common."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from touchline.core.kernel import kernel
from touchline.learning.fitted.curves import Singles
from touchline.learning.fitted.sharing import Prior
from touchline.learning.functions import Floats

Matrix = NDArray[Any]  # in single or double precision

# With more columns than this the factors are most of a run's cost, and are found in single precision.
_WIDE = 400
# This share of a diagonal outweighs the rounding of single precision, and keeps a matrix positive definite.
_JITTER = 1e-5

_cholesky = partial(linalg.cholesky, lower=True, overwrite_a=True, check_finite=False)
_divide = partial(linalg.solve_triangular, lower=True, check_finite=False)


class Ridge:
    """Minimises Σ_a (|X_a (S_a u + D_a v_a) − y_a|² + |v_a|²) + |u|², where each `Prior` gives an S and a diagonal D.

    Each v_a is eliminated in turn. With K = I + X D² Xᵀ, that leaves a system in u alone:

        (I + Σ_a Sᵀ Xᵀ K⁻¹ X S) u = Σ_a Sᵀ Xᵀ K⁻¹ y

    The factors are kept, so that further targets cost only a product with X.
    """

    def __init__(self, rows: Sequence[Singles], priors: Sequence[Prior]) -> None:
        is_wide = len(priors[0].own) > _WIDE
        self._priors, self._dtype = priors, np.float32 if is_wide else np.float64
        self._actions: list[_Primal | _Dual] = []
        system = np.eye(1 + max(prior.slots.max() for prior in priors), dtype=self._dtype)
        for x, (columns, slots, sizes, own) in zip(rows, priors, strict=True):
            action = (_Dual if is_wide and len(x) < len(own) else _Primal)(x, own.astype(self._dtype))
            remainder = action.eliminate()
            if is_wide:
                remainder[np.diag_indices(len(own))] += _JITTER * np.einsum("ij,ij->j", x, x)
            _add_shared(remainder, columns, slots, sizes.astype(self._dtype), system)
            self._actions.append(action)
        self._common = _cholesky(system.T)

    def solve(self, targets: Sequence[Floats]) -> Floats:
        """The weights, columns by actions."""
        right, halves = np.zeros(len(self._common)), []
        for action, y, prior in zip(self._actions, targets, self._priors, strict=True):
            half, moments = action.forward(y.astype(np.float32))
            right[prior.slots] += prior.sizes * moments[prior.columns]
            halves.append(half)
        common = linalg.cho_solve((self._common, True), right.astype(self._dtype), check_finite=False)
        weights = []
        for action, half, prior in zip(self._actions, halves, self._priors, strict=True):
            shared = np.bincount(prior.columns, prior.sizes * common[prior.slots], len(prior.own))
            weights.append(shared + prior.own * action.backward(half, shared.astype(self._dtype)))
        return np.array(weights).T


class _Primal:
    """One action's own weights, through the Cholesky factor of I + D XᵀX D, which has a row for each column."""

    def __init__(self, x: Singles, own: Matrix) -> None:
        self._x, self._own = x, own

    def eliminate(self) -> Matrix:
        """Factorise, and give Xᵀ K⁻¹ X."""
        gram = _gram(self._x, self._own.dtype)
        scaled = (gram * self._own).T  # in the order in which LAPACK keeps a matrix, which spares it a copy
        self._factor = _cholesky(_plus_identity(scaled * self._own))
        self._explained = _divide(self._factor, scaled, overwrite_b=True)
        gram -= self._explained.T @ self._explained
        return gram

    def forward(self, y: Singles) -> tuple[Matrix, Matrix]:
        """The first of the two triangular solves, and Xᵀ K⁻¹ y."""
        moments = y @ self._x
        half = _divide(self._factor, self._own * moments)
        return half, moments - half @ self._explained

    def backward(self, half: Matrix, shared: Matrix) -> Matrix:
        """v, given the shared weights S u."""
        return _divide(self._factor, half - self._explained @ shared, trans=1)


class _Dual(_Primal):
    """The same through the factor of K, which is the smaller while an action has fewer decisions than columns."""

    def eliminate(self) -> Matrix:
        factor = _cholesky(_plus_identity(_gram((self._x * self._own).T, self._own.dtype)).T)
        self._factor, self._explained = factor, _divide(factor, self._x)
        return self._explained.T @ self._explained

    def forward(self, y: Singles) -> tuple[Matrix, Matrix]:
        half = _divide(self._factor, y)
        return half, half @ self._explained

    def backward(self, half: Matrix, shared: Matrix) -> Matrix:
        return self._own * ((half - self._explained @ shared) @ self._explained)


def _gram(x: Matrix, dtype: np.dtype) -> Matrix:
    """XᵀX, from blocks of rows that are multiplied in single precision, which is twice as quick."""
    gram = np.zeros((x.shape[1], x.shape[1]), dtype)
    for first in range(0, len(x), 2048):
        block = x[first : first + 2048]
        gram += block.T @ block
    gram[np.diag_indices_from(gram)] += _JITTER * np.diag(gram)
    return gram


def _plus_identity(matrix: Matrix) -> Matrix:
    matrix[np.diag_indices_from(matrix)] += 1
    return matrix


@kernel
def _add_shared(
    remainder: Matrix, columns: NDArray[np.int64], slots: NDArray[np.int64], sizes: Matrix, system: Matrix
) -> None:
    """system += Sᵀ remainder S, in the upper triangle, which is all that its factor reads."""
    for i in range(len(slots)):
        row, totals = remainder[columns[i]], system[slots[i]]
        for j in range(len(slots)):
            if slots[j] >= slots[i]:  # unsigned indices spare the check for negative ones
                totals[np.uint64(slots[j])] += row[np.uint64(columns[j])] * (sizes[i] * sizes[j])
