"""What training found, kept with the model. All errors are RMSE in the output's units."""

from dataclasses import dataclass, field
from typing import Any

from ..estimation.arrangement import Validation
from ..estimation.disturbance import Disturbance
from ..estimation.finishing import Part
from ..systems.predictor import Predictor
from .coverage import Coverage


@dataclass(frozen=True)
class Tried:
    """One finalist of `identify`: output `row` of its `part`. The leader is `chosen`, and members have a `weight`."""

    structure: str
    description: str
    parameters: int
    held_out_rmse: float
    finalist: bool = False
    chosen: bool = False
    weight: float = 0.0
    part: Part | None = field(default=None, compare=False, repr=False)
    row: int = 0
    say: float = 0.0  # its weight in the expected error


class _OnFirstUse:
    """A field that may be given as a function. A fit takes less time than a run over its data, so that run waits."""

    def __init__(self, default: Any = None) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._key = f"_{name}"

    def __get__(self, findings: Any, owner: type) -> Any:
        if findings is not None and callable(value := vars(findings)[self._key]):
            vars(findings)[self._key] = value()
        return self._default if findings is None else vars(findings)[self._key]

    def __set__(self, findings: Any, value: Any) -> None:
        vars(findings)[self._key] = value


@dataclass(frozen=True)
class Findings:
    """Attributes
    ----------
    training_rmse, held_out_rmse : those of `model.score` and of `model.validate` on the training data.
    expected_rmse : the least of `model.expected_error`, where it is not the held-out error.
    checks, notes : what was found in the experiment, and on the way to the model.
    output_range : the lowest and the highest training output.
    plain, searched, robust : whether it is the textbook fit, the data chose its poles, and outliers were left out.
    closed_loop : whether the output fed back to the inputs while the data was logged.
    disturbance : what was taken off the training output, or left out of it, since no model explained it.
    coverage : for each input, the levels and frequencies that training tried.
    dead_times : of a linearised committee, the samples for which each input's faint early answer is no real one.
    working_point : the level at which each input typically worked.
    unstable : whether the model is. Its errors are then one step ahead, and otherwise in free run.
    """

    data: str = ""
    samples: int = 0
    method: str = ""
    training_rmse: float | None = _OnFirstUse()  # type: ignore[assignment]
    held_out_rmse: float | None = None
    linear_held_out_rmse: float | None = None
    mean_held_out_rmse: float | None = None
    candidates: tuple[Tried, ...] = ()
    notes: tuple[str, ...] = _OnFirstUse(())  # type: ignore[assignment]
    expected_rmse: float | None = None
    output_range: tuple[float, float] | None = None
    validation: Validation | None = None
    plain: bool = False
    searched: bool = False
    robust: bool = False
    closed_loop: bool = False
    unstable: bool = False
    disturbance: Disturbance = Disturbance()
    coverage: tuple[Coverage, ...] = _OnFirstUse(())  # type: ignore[assignment]
    dead_times: tuple[int, ...] = ()
    working_point: tuple[float, ...] | None = _OnFirstUse()  # type: ignore[assignment]
    predictor: Predictor | None = _OnFirstUse()  # type: ignore[assignment]

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the results, and never the training data behind it."""
        return vars(self) | {
            f"_{name}": getattr(self, name)
            for name in ("training_rmse", "notes", "working_point", "predictor", "coverage")
        }
