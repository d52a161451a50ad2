"""The numbers as printed in Serafin (2022), misprints included. Every MSE is a training error."""

import numpy as np

from ..data import Data

# The thesis's record is u11 and z11 of DATAUNIF.MAT. These are the sums of cos(k t) times each, for k = 1, 2, 3.
# Unlike a hash, they survive an export to text with four decimals.
_SAMPLES = 500
_FINGERPRINT = ((-10.32487, 2.00482), (-2.08094, 0.11871), (9.09570, 0.02551))


def is_the_record(data: Data) -> bool:
    """Whether the printed numbers are about these samples."""
    samples = np.column_stack([data.u, data.y])
    if samples.shape != (_SAMPLES, 2):
        return False
    return np.allclose(np.cos(np.outer([1, 2, 3], np.arange(_SAMPLES))) @ samples, _FINGERPRINT, atol=3e-3)


# Table 2, for tests 1 to 20: Levenberg-Marquardt's start (b, c), its end (b, c) and the MSE with 2 functions.
TABLE_2 = (
    ((0.0, -0.3), (0.27, -0.06), 0.218),
    ((-0.3, -0.2), (0.9, -0.4), 0.095),
    ((0.6, -0.15), (0.82, -0.28), 0.139),
    ((0.37, -0.26), (0.89, -0.39), 0.097),
    ((-0.62, -0.2), (-0.64, -0.13), 0.256),
    ((0.25, -0.43), (0.33, -0.09), 0.218),
    ((0.92, -0.68), (0.95, -0.54), 0.056),
    ((-0.65, -0.75), (-0.49, -0.86), 0.274),
    ((-0.6, -0.6), (-0.1, -0.92), 0.251),
    ((0.5, -0.9), (0.46, -0.84), 0.256),
    ((-0.2, -0.1), (0.27, -0.06), 0.219),
    ((0.85, -0.4), (0.88, -0.36), 0.109),
    ((-0.3, -0.35), (0.11, -0.02), 0.221),
    ((-0.4, -0.3), (0.004, -0.68), 0.255),
    ((-0.75, -0.5), (-0.69, -0.16), 0.258),
    ((0.8, -0.9), (0.1, -0.003), 0.221),
    ((-0.7, -0.4), (-0.7, -0.17), 0.259),
    ((0.2, -0.4), (0.29, -0.07), 0.219),
    ((-0.1, -0.5), (0.14, 0.02), 0.221),
    ((-0.8, -0.3), (-0.7, -0.17), 0.258),
)

# Table 3, for the same tests: the pole and the MSE with 20 functions.
TABLE_3 = (
    (0.14 + 0.19j, 7.10e-3),
    (0.63 + 0.02j, 6.54e-4),
    (0.53 + 0.02j, 1.60e-3),
    (0.62 + 0.01j, 6.70e-4),
    (-0.36 + 0.002j, 2.11e-2),
    (0.18 + 0.24j, 6.50e-3),
    (0.74 + 0.05j, 3.88e-4),
    (-0.45 + 0.81j, 4.66e-2),
    (-0.1 + 0.95j, 9.40e-2),
    (-0.43 + 0.81j, 2.18e-2),
    (0.14 + 0.19j, 7.10e-3),
    (0.6 + 0.03j, 8.87e-4),
    (0.06 + 0.12j, 8.70e-3),
    (-0.003 + 0.83j, 1.19e-1),
    (-0.4 + 0.004j, 2.37e-2),
    (0.05 + 0.02j, 8.60e-3),
    (-0.41 + 0.002j, 2.48e-2),
    (0.15 + 0.21j, 6.90e-3),
    (0.07 + 0.12j, 8.40e-3),
    (-0.41 + 0.002j, 2.44e-2),
)

# Table 5, by size: the (b, c) that Bayesian optimisation found, and the MSE.
TABLE_5 = {
    2: ((0.946, -0.369), 5.90e-2),
    4: ((0.983, -0.744), 2.90e-2),
    6: ((0.916, -0.505), 1.70e-2),
    8: ((0.928, -0.681), 9.00e-3),
    10: ((0.907, -0.584), 7.00e-3),
    12: ((0.906, -0.568), 5.00e-3),
    14: ((0.877, -0.578), 3.00e-3),
    16: ((0.894, -0.432), 2.00e-3),
    18: ((0.928, -0.397), 1.00e-3),
    20: ((0.921, -0.687), 2.00e-4),
}

TABLE_6 = {
    "Volterra-Kautz, Levenberg-Marquardt": 2.44e-4,
    "Volterra-Kautz, Bayesian optimisation": 2.00e-4,
    "MOODE-NARMAX (Zakaria et al., 2021)": 1.35e-2,
    "RBF networks (Ayala et al., 2014)": 1.60e-3,
}
