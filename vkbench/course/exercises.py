"""What each exercise accepts. Answers are computed, and by another route than the worked solution takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from .. import datasets
from ..checks import Array
from ..fitting import fit
from ..searching import search
from ..systems.bases import Kautz, Laguerre
from ..systems.monomials import term_count

PAIR = "a pair (b, c)"
_NOISE = 0.02  # its standard deviation in `mystery_curve`


@dataclass(frozen=True)
class Exercise:
    """`passes` says whether an answer is right, or else may say in words what is wrong with it."""

    passes: Callable[[Array], bool | str]
    hint: str
    form: str = "one number"
    shape: tuple[int, ...] = ()


EXERCISES: dict[str, Exercise] = {}


def _exercise(
    name: str, hint: str, form: str = "one number", shape: tuple[int, ...] = ()
) -> Callable[[Callable[[Array], bool | str]], None]:
    return lambda passes: EXERCISES.update({name: Exercise(passes, hint, form, shape)})


def _near(answer: ArrayLike, truth: ArrayLike, tolerance: float = 0.005) -> bool:
    """The default tolerance passes an answer that is rounded to three decimals."""
    return bool(np.abs(np.subtract(answer, truth)).max() <= tolerance)


def mystery_curve() -> Array:
    """Simulated, noisy samples of lesson 4's curve at t = 1, ..., 100, with parameters to be found."""
    return _curve(np.array([9.0, 25.0, 0.8, 1.3])) + _NOISE * np.random.default_rng(0).standard_normal(100)


def black_box(x: ArrayLike) -> Array:
    """A function with several minima between 0 and 10, for lesson 5."""
    x = np.asarray(x, dtype=float)
    return np.sin(1.7 * x) + 0.04 * (x - 6) ** 2


def _curve(x: Array) -> Array:
    t = np.arange(1.0, 101.0)
    return 2 * x[0] * np.exp(-t / x[1]) - x[2] * np.cos(t / x[3])


@cache
def _lowest_training_mse(size: int) -> float:
    return search(datasets.load("simulated-drive")[0], size, criterion="mse").value


@_exercise("1a", "c is minus the squared radius, and b = 2 Re(p) / (1 + |p|²).", PAIR, (2,))
def _(answer: Array) -> bool:
    basis = Kautz.from_pole(0.8 + 0.4j, 2)
    return _near(answer, [basis.b, basis.c])


@_exercise("1b", "Build the new impulse response, and raise the size until `missed` falls below 0.01.")
def _(answer: Array) -> bool:
    h = ((0.98 * np.exp(0.5j)) ** np.arange(600)).imag
    held = np.cumsum((h @ Laguerre(0.6, 100).impulse_response(600)) ** 2) / (h @ h)
    return _near(answer, np.argmax(held > 0.99) + 1)


@_exercise("2a", "Add the terms of orders 1, 2 and 3, count each product once, and leave out the constant.")
def _(answer: Array) -> bool:
    return _near(answer, term_count([20] * 3))


@_exercise(
    "2b", "h2(a, b) and h2(b, a) multiply the same product, so they share it.", "a 2 × 2 table", (2, 2)
)
def _(answer: Array) -> bool:
    return _near(answer, [[3, 4 / 2], [4 / 2, -1]])


@_exercise(
    "2c", "Each input is squared before it meets any other. Which products occur?", "a 3 × 3 table", (3, 3)
)
def _(answer: Array) -> bool:
    return _near(answer, np.eye(3) * 0.5 ** np.arange(3))


@_exercise(
    "3a", "The error there is not within 2% of the lowest. Refine the grid near its best cell.", PAIR, (2,)
)
def _(answer: Array) -> bool:
    train = datasets.load("simulated-drive")[0]
    return fit(train, Kautz(answer[0], answer[1], 6), plain=True).score(
        train
    ).mse < 1.02 * _lowest_training_mse(6)


@_exercise("3b", "Match z² + b(c - 1)z - c with (z - 0.8)(z + 0.5), starting from the last term.", PAIR, (2,))
def _(answer: Array) -> bool:
    return _near(Kautz(answer[0], answer[1], 2).poles, [0.8, -0.5])


@_exercise("4a", "A kept step divides λ by 10, and a refused one multiplies it by 10.")
def _(answer: Array) -> bool:
    return _near(answer, np.prod([0.1, 0.1, 10, 0.1, 10, 10, 10, 10]))


@_exercise(
    "4b",
    "That curve leaves more than noise. Its residuals show the ripple's period, which is 2π x4.",
    "four numbers",
    (4,),
)
def _(answer: Array) -> bool:
    return bool(np.mean((_curve(answer) - mystery_curve()) ** 2) < 1.5 * _NOISE**2)


@_exercise("4c", "b must be negative.", PAIR, (2,))
def _(answer: Array) -> bool | str:
    if answer[0] >= 0:
        return False
    descent = search(datasets.load("simulated-drive")[0], 6, method="lm", start=answer, criterion="mse")
    (b, c), lowest = descent.poles.parameters, _lowest_training_mse(6)
    return descent.value < 1.02 * lowest or (
        f"From there the descent ends at ({b:.2f}, {c:.2f}) with a training MSE of {descent.value:.3g}, "
        f"and the lowest is {lowest:.3g}. Find that end on the surface, and start where the slope leads past it."
    )


@_exercise("5a", "We minimise, so the gain is the best value minus the mean.", "three numbers", (3,))
def _(answer: Array) -> bool:
    z = np.linspace(-8, 8, 4001)[:, None]
    gains = np.maximum(1.0 - (np.array([0.9, 1.0, 1.5]) + z * [0.05, 0.3, 1.5]), 0)
    return _near(answer, np.average(gains, axis=0, weights=np.exp(-(z[:, 0] ** 2) / 2)))


@_exercise("5b", "A lower point lies elsewhere. Ask and tell a few more times, over the whole interval.")
def _(answer: Array) -> bool:
    x = np.linspace(0, 10, 10_001)
    return _near(answer, x[black_box(x).argmin()], 0.1)


@_exercise("6a", "Each term absorbs one sample's worth of noise. Count the terms of size 20.")
def _(answer: Array) -> bool:
    return _near(answer / (0.02**2 * (1 - term_count([20, 20]) / 400)), 1, 0.02)


@_exercise("6b", "Compare `findings.held_out_rmse` of the default fits. `test` must take no part.")
def _(answer: Array) -> bool:
    train = datasets.load("simulated-drive")[0]
    errors = {n: fit(train, Kautz(0.9, -0.7, n)).findings.held_out_rmse or np.inf for n in range(2, 23, 2)}
    return _near(answer, min(errors, key=errors.__getitem__))


@_exercise("7a", "Add the members' weighted variance to the squared held-out error, and then take the root.")
def _(answer: Array) -> bool:
    variance = np.cov([1.0, 1.2, 2.0], aweights=[0.5, 0.3, 0.2], ddof=0)
    return _near(answer, np.hypot(0.1, np.sqrt(variance)))


@_exercise("7b", "With r = 0, the controller's law is an exact relation between u and y. Solve it for y.")
def _(answer: Array) -> bool:
    y = np.arange(3.0)
    return _near(answer, np.polyfit(2.5 * (0 - y), y, 1)[0])
