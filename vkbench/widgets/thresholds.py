"""The paper's unit square, with a slider for each threshold of its rule."""

import ipywidgets
import plotly.graph_objects as go

from ..entropy import Selection
from ..figures.dependence import show_thresholds, unit_square
from .controls import sliders


def threshold_sliders(selection: Selection, *, interactive: bool = True) -> ipywidgets.Widget | go.Figure:
    """Move mu_min and eta_max, and see which candidates the rule excludes. `selection` does not change.

    Parameters
    ----------
    selection : the result of `vk.select_inputs`
    interactive : bool
        If False, just the figure.

    Returns
    -------
    A widget, or a plotly Figure

    Examples
    --------
    >>> selection = vk.select_inputs(vk.entropy.two_of_eight(300), 2, 1)
    >>> figure = vk.widgets.thresholds.threshold_sliders(selection, interactive=False)
    """
    figure = unit_square(selection)
    return sliders(
        lambda mu_min, eta_max: show_thresholds(figure, selection, mu_min, eta_max),
        interactive=interactive,
        mu_min=(selection.mu_min, 0.0, 1.0, 0.01),
        eta_max=(selection.eta_max, 0.0, 1.0, 0.01),
    )
