"""The 23 plants: their halves, and the free-run test RMSE of others on each one's first output.

Methods and constants are chosen on half A alone. Both peers ran on standardised signals, chose their orders on the
last quarter of the training data, and were then fitted to all of it. None marks a peer that diverged.
"""

from typing import NamedTuple


class Plant(NamedTuple):
    half: str
    release: float  # `identify` in version 0.1.0
    linear: float  # the same with structure="linear"
    sysidentpy: float | None  # 0.9.0
    jax_sysid: float | None  # 1.1.0
    mean: float  # predicting the training mean


PLANTS = {
    "tclab": Plant("A", 4.97, 13.9, None, 13.2, 17.2),
    "evaporator": Plant("A", 2.91, 0.525, 0.527, 0.565, 1.03),
    "buck": Plant("A", 0.659, 0.688, 0.555, 4.83, 1.29),
    "dryer": Plant("A", 0.0835, 0.0835, 0.107, 0.109, 0.794),
    "wall": Plant("A", 0.136, 0.143, 0.386, 0.137, 0.906),
    "ph": Plant("A", 0.515, 1.8, 1.91, 0.856, 2.11),
    "cd_player_arm": Plant("A", 0.11, 0.11, 0.11, 0.101, 0.334),
    "horn": Plant("A", 0.014, 0.0125, 0.107, 0.0927, 0.123),
    "bouc_wen": Plant("A", 2.99e-05, 0.000149, 8.37e-05, 2.29e-05, 0.000668),
    "emps": Plant("A", 0.0154, 0.0113, None, None, 0.0826),
    "quarter_drone": Plant("A", 3.98, 11.5, 3.58, 4.35, 25.5),
    "fatigue_rig": Plant("A", 0.115, 0.146, 0.221, 0.163, 0.471),
    "heating": Plant("B", 7.72, 12.1, 6.42, 12.2, 34.1),
    "soft_arm": Plant("B", 5.21, 5.43, None, 1.11, 2.7),
    "winding": Plant("B", 0.192, 0.166, 0.244, 0.142, 1),
    "exchanger": Plant("B", 0.131, 0.396, 0.709, 0.203, 1.76),
    "flutter": Plant("B", 0.0975, 0.0975, 0.203, 0.0969, 0.168),
    "steamgen": Plant("B", 6.8, 16.4, 9.64, 8.77, 102),
    "f16": Plant("B", 0.0508, 0.0691, 0.0932, 0.069, 0.285),
    "tanks": Plant("B", 0.344, 0.637, 0.598, 0.6, 2.13),
    "ball_and_hoop": Plant("B", 0.209, 1.03, 0.145, 0.122, 6.87),
    "ballbeam": Plant("B", 0.0565, 0.0565, None, 0.0488, 0.0789),
    "control_valve": Plant("B", 1.04, 1.03, 1.31, 1.07, 2.6),
}
