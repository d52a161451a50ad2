"""`best_so_far`: the model that `identify` has found, while it looks for a better one."""

from collections.abc import Callable

import ipywidgets
from IPython.display import HTML, display

from ..data import Data, require_data
from ..figures.time_series import ScoredRun, comparison_parts
from ..model import Model
from .cells import on_end
from .live import Status
from .time_plot import TimePlot


def best_so_far(train: Data, *, interactive: bool = True) -> Callable[[Model], None] | None:
    """A `callback` for `vk.identify` that draws each model's free run, or in closed loop its one-step prediction.

    The picture goes when the cell ends.

    Parameters
    ----------
    train : Data
        What `identify` is given.
    interactive : bool
        If False, show nothing.

    Returns
    -------
    function, or None if not `interactive`

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> model = vk.identify(train, degree=1, callback=vk.widgets.best_so_far(train, interactive=False))
    """
    require_data(train)
    if not interactive:
        return None
    status, view = Status(), TimePlot(toolbar=False)
    box = ipywidgets.VBox([status, view]).add_class("vk-interim")
    output = display(box, display_id=True)

    def show(model: Model) -> None:
        run = ScoredRun.of(model, train, steps=1 if model.findings.closed_loop else None)
        fit = f"{run.score.kind} fit of {run.score.fit:.1f}%"
        words = f"Best so far: {model.structure}, with a {fit} to the training data."
        status.say(f"{words} Interrupt the kernel to stop the search.", "prompt")
        height, margin = 180 + 80 * train.n_outputs, {"t": 45}  # low, to keep the progress bar in view
        view.plot(train, lambda window: comparison_parts(run, window=window), height=height, margin=margin)

    def remove() -> None:
        output.update(HTML(""))
        view.blank()  # not closed, since the browser has yet to tell it that its view has gone

    on_end(remove)
    return show
