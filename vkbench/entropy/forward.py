"""Forward selection: add the variable that the errors depend on most, for as long as BIC agrees.

The paper's rule looks at each variable alone, so it keeps every lag of a smooth input and misses
variables that act only together. Here each is judged by what it adds to those already chosen.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from math import comb

import numpy as np
from scipy.fft import rfft
from scipy.special import chdtrc

from ..checks import Array
from ..compiled import one_blas_thread
from ..data import as_columns
from ..estimation.error_entropy import robust_scale
from ..estimation.excerpts import excerpt
from .candidates import Candidates, Rows, Variable
from .divergence import bandwidth, binned, joint_counts, statistic
from .polynomial import (
    VARIANCE_FLOOR,
    Polynomial,
    best_polynomial,
    extensions,
    huber_coefficients,
    partial_gains,
)
from .products import Products

EVIDENCE = 10.0  # the fall in BIC that a variable must bring
TRIED = 3  # of each ranking, how many are fitted
ENOUGH = 12  # past this many variables, only a signal with none yet may add one
MIN_ROWS, MAX_ROWS = 30, 20_000
STRETCHES = 40  # that make up those rows in long data
JOINT_LAGS, JOINT_LEVEL = 12, 1e-6  # how many lags of a signal are tested together, and at what p-value
MAX_JOINT_TERMS = 600
OUTLIER_SCALES, ROUNDS = 4.5, 4


@one_blas_thread()  # numpy and scipy each bring a BLAS, whose idle threads would spin against the other's
def forward_selection(candidates: Candidates) -> list[Variable]:
    """The variables that matter, in the order found.

    Where gross errors dominate the misfit, they are treated as missing and the selection is repeated.
    """
    candidates.require_rows(MIN_ROWS)
    span = _spread_sample(candidates)
    known = ~np.isnan(candidates.y)
    trusted = known & ~_wild(candidates.y)
    if len(candidates.complete(span, trusted)) < MIN_ROWS:
        trusted = known.copy()
    for _ in range(ROUNDS):
        rows = candidates.complete(span, trusted)
        if len(rows) < MIN_ROWS:
            break
        search = _Search(candidates, span, rows)
        fit = search.shortened(search.pruned(search.grown()))
        chosen = [candidates.variables[index] for index in fit.chosen]

        # An output can be judged, and perhaps readmitted, when those that predict it are trusted.
        lags = [lag for name, lag in chosen if name == candidates.data.output_name]
        judged = np.all([known[span], *(trusted[span - lag] for lag in lags)], axis=0)
        errors = search.robust_errors(fit, judged)
        gross = np.abs(errors) > OUTLIER_SCALES * (robust_scale(errors) or np.inf)
        in_use = trusted[span[judged]]
        harm = np.sum(errors[gross & in_use] ** 2) / max(np.sum(errors[in_use] ** 2), len(rows) * 1e-12)
        if harm < 0.2 and np.mean(~gross & ~in_use) < 0.01:
            break
        trusted[span[judged]] = ~gross
    return [candidates.variables[index] for index in (*fit.chosen, *search.overlooked(fit))]


class _Search:
    """One selection, fitted to `rows`, which are some of the samples in `span`."""

    def __init__(self, candidates: Candidates, span: Rows, rows: Rows) -> None:
        self.signal_of = [name for name, _ in candidates.variables]
        self.used = np.isin(span, rows)
        columns = [
            candidates.y[span],
            *(candidates.column(variable, span) for variable in candidates.variables),
        ]
        self.everywhere = np.array([_standardised(column, self.used) for column in columns])
        fitted = np.compress(self.used, self.everywhere, axis=1)
        self.y, self.z = fitted[0], fitted[1:]
        self.products = Products(self.z, self.y)
        self.bins = [binned(column) for column in self.z]

    def fit(self, chosen: tuple[int, ...]) -> Polynomial:
        return best_polynomial(self.products, chosen)

    def grown(self) -> Polynomial:
        fit = self.fit(())
        while fit.variance > VARIANCE_FLOOR and 3 * len(fit.chosen) < len(self.y) // 3:
            for additions in self._proposals(fit):
                if better := self._best_of(fit, [self.fit(fit.chosen + addition) for addition in additions]):
                    fit = better
                    break
            else:
                break
        return fit

    def pruned(self, fit: Polynomial) -> Polynomial:
        """Drop, weakest first, the variables that others made unnecessary."""
        while fit.chosen:
            trials = [self.fit(fit.chosen[:at] + fit.chosen[at + 1 :]) for at in range(len(fit.chosen))]
            evidence = [self._evidence(trial, fit) for trial in trials]
            if min(evidence) > EVIDENCE:
                break
            fit = trials[int(np.argmin(evidence))]
        return fit

    def shortened(self, fit: Polynomial) -> Polynomial:
        """Noise-free data has many exact models: look for a lag that can replace two of the chosen."""
        if fit.variance > VARIANCE_FLOOR:
            return fit
        neighbours = {index + step for index in fit.chosen for step in (-1, 1)} - {
            *fit.chosen,
            -1,
            len(self.z),
        }
        for index, at in product(sorted(neighbours), range(len(fit.chosen))):
            swapped = self.fit((*fit.chosen[:at], index, *fit.chosen[at + 1 :]))
            if swapped.variance <= VARIANCE_FLOOR and len((short := self.pruned(swapped)).chosen) < len(
                fit.chosen
            ):
                return self.shortened(short)
        return fit

    def overlooked(self, fit: Polynomial) -> list[int]:
        """The leading lags of each signal that matters, though no lag or pair of its lags does alone.

        The square of a slowly filtered input is such a case. Its lags and their products are tested all
        at once, after giving the same terms to the chosen signals, for which it might only stand in.
        """
        present: list[Rows] = []
        absent: list[Rows] = []
        for name in dict.fromkeys(self.signal_of):
            lags = np.flatnonzero([signal == name for signal in self.signal_of])
            (present if {*lags} & {*fit.chosen} else absent).extend(
                np.array_split(lags, -(-len(lags) // JOINT_LAGS))
            )
        sizes = [comb(len(window) + 2, 2) for window in (*present, max(absent, key=len, default=()))]
        if (
            not absent
            or fit.variance <= VARIANCE_FLOOR
            or fit.terms + sum(sizes) > min(len(self.y) // 3, MAX_JOINT_TERMS)
        ):
            return []
        table = np.vstack([fit.table(self.z), *map(self._quadratic_terms, present)])
        trials = extensions(table, fit, map(self._quadratic_terms, absent))
        base, found = next(trials), []
        for window, trial in zip(absent, trials, strict=True):
            # So many terms fit away much of the errors' colour, so it is judged before they are added.
            gain, inflation = self._gain(base, trial, base.errors)
            gain *= 1 - trial.rank / len(self.y)
            if trial.rank > base.rank and chdtrc(trial.rank - base.rank, gain / inflation) < JOINT_LEVEL:
                terms = self._quadratic_terms(window)
                best = np.argmax(np.abs(terms @ base.errors) / (terms.std(axis=1) + 1e-6))
                found += [
                    window[at[best]] for at in np.triu_indices(len(window) + 1) if at[best] < len(window)
                ]
        return found

    def robust_errors(self, fit: Polynomial, judged: np.ndarray) -> Array:
        """The errors, about their median, of a Huber fit, at the samples of the span that are `judged`."""
        coefficients = huber_coefficients(fit.table(self.z), self.y, fit.errors)
        errors = (self.everywhere[0] - coefficients @ fit.table(self.everywhere[1:]))[judged]
        return errors - np.median(errors)

    def _quadratic_terms(self, window: Rows) -> Array:
        """Some lags of one signal and their products, clipped so that spikes do not dominate."""
        low, high = np.quantile(self.z[window[0]], [0.01, 0.99])
        z = np.vstack([np.clip(self.z[window], low, high), np.ones(len(self.y))])
        first, second = np.triu_indices(len(z))
        return z[first] * z[second]

    def _proposals(self, fit: Polynomial) -> Iterator[Sequence[tuple[int, ...]]]:
        """Short lists of what to add. A list is made only if those before it brought nothing."""
        present = {self.signal_of[index] for index in fit.chosen}
        unused = [
            index
            for index, name in enumerate(self.signal_of)
            if index not in fit.chosen
            and self.z[index].any()
            and (len(fit.chosen) < ENOUGH or name not in present)
        ]
        if not unused:
            return
        errors = binned(fit.errors)
        found = statistic(
            np.array([joint_counts(self.bins[i], errors) for i in unused]), bandwidth(len(errors))
        )
        by_dependence = [(unused[at],) for at in np.argsort(-found.share(found.permuted))[:TRIED]]
        yield by_dependence

        # Dependence overrates what only changes the errors' spread, and underrates near-copies of the chosen.
        by_gain = [(unused[at],) for at in np.argsort(-partial_gains(self.z, fit)[unused])[:TRIED]]
        yield [addition for addition in by_gain if addition not in by_dependence]

        # Variables that act only through their product: its correlation with the errors, in standard errors.
        members = np.array([*unused, *fit.chosen])
        z = self.z[members]
        weighted = z * fit.errors
        scores = np.triu((weighted @ z.T) ** 2 / (weighted**2 @ (z * z).T + 1e-300), 1)[: len(unused)]
        pairs = np.unravel_index(np.argsort(-scores, axis=None)[:TRIED], scores.shape)
        yield [
            tuple(sorted({*members[[i, j]].tolist()} - {*fit.chosen})) for i, j in zip(*pairs, strict=True)
        ]

    def _best_of(self, fit: Polynomial, trials: list[Polynomial]) -> Polynomial | None:
        """The trial with the most evidence, if that is enough. The fall in BIC is a quick bound on it."""
        best, most = None, EVIDENCE
        for trial in sorted(trials, key=lambda trial: trial.bic):
            if fit.bic - trial.bic > most and (evidence := self._evidence(fit, trial)) > most:
                best, most = trial, evidence
        return best

    def _evidence(self, without: Polynomial, with_them: Polynomial) -> float:
        """The fall in BIC, less the part owed to errors that are not white."""
        gain, inflation = self._gain(without, with_them, with_them.errors)
        return without.bic - with_them.bic - gain * (1 - 1 / inflation)

    def _gain(self, without: Polynomial, with_them: Polynomial, noise: Array) -> tuple[float, float]:
        """The fall in n ln(error variance), and the factor by which it is overstated.

        When the errors are coloured, periodic or of uneven size, an unrelated variable gains more by
        chance. The factor is the overlap of its effect with the errors, in time and in frequency.
        """
        gain = len(self.y) * max(np.log(without.variance / with_them.variance), 0.0)
        change, both = without.errors - with_them.errors, np.zeros((2, len(self.used)))
        both[0][self.used], both[1][self.used] = change, noise
        spectra, inflation = rfft(both), 1.0
        for effect, errors in ((change**2, noise**2), spectra.real**2 + spectra.imag**2):
            inflation *= max(1.0, (effect @ errors) * len(effect) / (effect.sum() * errors.sum() + 1e-300))
        return gain, inflation


def _wild(y: Array) -> np.ndarray:
    """Outputs so far beyond all others, like a logger's error code, that rounding would hide the rest."""
    distance = np.abs(y - np.nanmedian(y))
    upper = np.sort(distance[distance >= np.nanmedian(distance)])
    gaps = (upper[:-1] > 0) & (upper[1:] / 1e6 > upper[:-1])
    return distance > upper[:-1][gaps].min(initial=np.inf)


def _standardised(values: Array, used: np.ndarray) -> Array:
    """Zero mean and unit variance over the samples in use; a constant becomes all zeros."""
    low, high = values[used].min(), values[used].max()
    if low == high:
        return np.zeros_like(values)
    # The limit keeps the powers of a wild value that is not in use from overflowing.
    reach = float(high / 2 - low / 2)
    scaled = np.clip(values / 2 - low / 2, -1e9 * reach, 1e9 * reach) / reach
    return (scaled - scaled[used].mean()) / scaled[used].std()


def _spread_sample(candidates: Candidates) -> Rows:
    """All rows or, since more samples would only cost time, an excerpt of each of many parts of long data.

    One excerpt of the whole has too few stretches: it would miss inputs that are moved one after another.
    """
    rows, u = candidates.rows, as_columns(candidates.data.u)
    complete = np.searchsorted(rows, candidates.complete(rows))
    kept = [complete]
    if len(complete) > MAX_ROWS:
        kept = [
            part[stretch]
            for part in np.array_split(complete, STRETCHES)
            for _, stretch in excerpt([(u[rows[part]], candidates.y[rows[part]])], MAX_ROWS // STRETCHES, 1)
        ]
    # Gaps stay in, to keep the samples evenly spaced in time, unless they would make up most of the span.
    filled = np.concatenate([np.arange(stretch[0], stretch[-1] + 1) for stretch in kept])
    return rows[filled if len(filled) <= 2 * MAX_ROWS else np.concatenate(kept)]
