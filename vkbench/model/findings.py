"""What training found, kept with the model. All errors are free-run RMSE in the output's units."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tried:
    """One candidate of `identify`. Only finalists are fitted again for each held-out block."""

    structure: str
    description: str
    parameters: int
    held_out_rmse: float
    finalist: bool = False
    chosen: bool = False


@dataclass(frozen=True)
class Findings:
    """`held_out_rmse` is measured on blocks of the training data that the coefficients were not fitted to.

    `method` is for the reader. `searched` says that the data chose the poles, and `robust` that outliers were left out.
    """

    data: str = ""
    samples: int = 0
    method: str = ""
    training_rmse: float | None = None
    held_out_rmse: float | None = None
    linear_held_out_rmse: float | None = None
    mean_held_out_rmse: float | None = None
    candidates: tuple[Tried, ...] = ()
    notes: tuple[str, ...] = ()
    searched: bool = False
    robust: bool = False
