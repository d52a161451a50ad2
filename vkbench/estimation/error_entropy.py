"""The quadratic Rényi entropy of a fit's errors, and the weights that minimise it.

With W_ij = exp(-(e_i - e_j)² / (2σ²)), the entropy is H2 = -ln(mean(W) / (σ sqrt(2π))). Its gradient
vanishes where J'Le = 0, with L = diag(row sums of W) - W. W is never formed: values are binned on a
grid, smoothed and read back, which takes O(n).
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Array, positive_number, signal

_SPREAD_PER_DEVIATION = 1.4826  # of Gaussian errors: the standard deviation over the median absolute one
HUBER_CONSTANT = 1.345
NODES_PER_WIDTH = 8
GRID_REACH = 1024  # nodes on each side of the median error
KERNEL_REACH = 48  # nodes on each side of the kernel's centre

_KERNEL = np.exp(-0.5 * (np.arange(-KERNEL_REACH, KERNEL_REACH + 1) / NODES_PER_WIDTH) ** 2)

_PASSES = 3  # of minimum entropy, each at a kernel width set by the last
_NEGLIGIBLE_WEIGHT = 1e-6  # the cost of so wild an error would hide the rest in rounding

Fit = TypeVar("Fit")


def huber_then_entropy(
    fit: Fit,
    errors_of: Callable[[Fit], Array],
    refit: Callable[[Fit, Array, Array], Fit],
    steps: int,
    tolerance: float,
) -> Fit:
    """Huber's fit, and from it that of minimum error entropy, by reweighted least squares.

    `refit(fit, weights, shifts)` fits to the measurements less the shifts. A pass takes up to `steps` of those, and
    ends when the errors change by less than `tolerance` of the kernel's width.
    """
    errors, is_first = errors_of(fit), True
    for huber in (True, *[False] * _PASSES):
        if (width := kernel_width(errors)) == 0 and not huber:
            break
        for _ in range(steps):
            weights, shifts = (
                (huber_weights(errors), np.zeros(len(errors))) if huber else reweighted(errors, width)
            )
            if is_first and width == 0:  # most errors are equal, so none stands out yet
                weights = np.ones(len(errors))
            fit, is_first = refit(fit, weights * (weights >= _NEGLIGIBLE_WEIGHT), shifts), False
            before, errors = errors, errors_of(fit)
            if np.std(errors - before) <= (
                max(tolerance, 1e-3) * kernel_width(errors) if huber else tolerance * width
            ):
                break
    return fit


def robust_scale(errors: Array) -> float:
    """The standard deviation of Gaussian errors, from the median absolute deviation."""
    return _SPREAD_PER_DEVIATION * float(np.median(np.abs(errors - np.median(errors))))


def kernel_width(errors: Array) -> float:
    """σ, twice the robust scale. It is zero when most errors are equal, and then a fit should stop."""
    return 2 * robust_scale(errors)


def huber_weights(errors: Array) -> Array:
    """1 near the median error and falling as 1/distance beyond; they give the entropy fit its start."""
    distance = np.abs(errors - np.median(errors))
    knee = HUBER_CONSTANT * (_SPREAD_PER_DEVIATION * float(np.median(distance)))
    return np.divide(knee, distance, out=np.ones_like(distance), where=distance > knee)


def kernel_product(errors: Array, width: float, values: Array) -> Array:
    """W @ values, for values of shape (n,) or (n, columns).

    Errors more than 128 widths from the median are off the grid: their rows and columns of W are zero.
    """
    offset = errors - np.median(errors)
    on_grid = np.abs(offset) <= width * GRID_REACH / NODES_PER_WIDTH
    # At zero width only the errors equal to the median are left, all on the middle node.
    position = GRID_REACH + np.where(on_grid, offset, 0.0) / (width or 1.0) * NODES_PER_WIDTH
    columns = np.where(on_grid, values.reshape(len(errors), -1).T, 0.0)
    return (_smoothed(position, columns) * on_grid).T.reshape(values.shape)


def reweighted(errors: Array, width: float) -> tuple[Array, Array]:
    """The weights and local means of one step towards minimum error entropy.

    The weights are the row sums of W, scaled to at most 1; the local means are (W e) / (row sums).
    Repeating weighted least squares on ``y - local_means`` has the fixed point J'Le = 0. Keep an
    intercept among the regressors, or convergence is slow. Entropy does not see the intercept, so
    add `error_centre` to it at the end.
    """
    centre = np.median(errors)
    offset = errors - centre
    sums, moments = kernel_product(offset, width, np.array([np.ones_like(offset), offset]).T).T
    local_offsets = np.divide(moments, sums, out=np.zeros_like(sums), where=sums > 0)
    return sums / (sums.max() or 1.0), centre + local_offsets


def error_centre(errors: Array) -> float:
    """Where most errors lie: the intercept of an entropy fit.

    It starts at the median and moves to a local mean, which ignores one-sided outliers altogether and
    on Gaussian errors is nearly as precise as the mean.
    """
    centre, width = float(np.median(errors)), 3 * robust_scale(errors)
    for _ in range(10 if width else 0):
        offsets = np.clip(errors - centre, -10 * width, 10 * width)
        centre += float(np.average(offsets, weights=np.exp(-0.5 * (offsets / width) ** 2)))
    return centre


def error_entropy(errors: ArrayLike, width: float | None = None) -> float:
    """The quadratic Rényi entropy of a fit's errors, estimated through a Gaussian kernel.

    Parameters
    ----------
    errors : array
        At least two.
    width : float, optional
        The kernel's standard deviation; by default twice the errors' robust one.

    Returns
    -------
    float
        H2, in nats.

    Examples
    --------
    >>> errors = np.random.default_rng(0).standard_normal(1000)
    >>> vk.entropy.error_entropy(errors) < vk.entropy.error_entropy(2 * errors)
    True
    """
    values = np.sort(signal("errors", errors))
    if len(values) < 2:
        raise ValueError(f"Entropy needs at least 2 errors, not {len(values)}.")
    width = kernel_width(values) if width is None else positive_number("width", width)
    if width == 0:
        return -np.inf
    # Closing up the gaps that the kernel cannot span puts every error on a grid, however far out it is.
    gaps = np.minimum(np.diff(values, prepend=values[0]) / width * NODES_PER_WIDTH, KERNEL_REACH + 2)
    mean_kernel = _smoothed(np.cumsum(gaps), np.ones((1, len(values)))).sum() / len(values) ** 2
    return float(-np.log(mean_kernel / (width * np.sqrt(2 * np.pi))))


def _smoothed(position: Array, columns: Array) -> Array:
    """Share each value between its two nearest nodes, convolve with the kernel and interpolate back."""
    below = position.astype(np.intp)
    above, share = below + 1, position - below
    nodes = int(above.max()) + 1
    result = np.empty(columns.shape)
    for row, values in zip(result, columns, strict=True):
        upper = values * share
        binned = np.bincount(below, values - upper, nodes) + np.bincount(above, upper, nodes)
        smooth = np.convolve(binned, _KERNEL)[KERNEL_REACH:-KERNEL_REACH]
        row[:] = smooth[below] + share * np.diff(smooth)[below]
    return result
