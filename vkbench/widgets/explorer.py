"""`explore`: move the poles, and watch the fit, the error surfaces and the searches."""

from __future__ import annotations

from typing import Any

from IPython.display import Code, display

from ..checks import one_of, whole_number
from ..data import Data
from ..figures.poles import error_surface, search_progress, unit_circle
from ..figures.time_series import comparison_of
from ..searching import METHODS, REGIONS
from ..searching.stepping import usual_region
from ..searching.surfaces import surface_of
from ..systems.bases import Basis
from .exploration import Exploration
from .live_explorer import LiveExplorer
from .pole_panel import named_bases
from .setting import Setting
from .source import Source
from .surface_panel import centres, whole_window


def explore(
    data: Source | Data | str = "simulated-drive",
    size: int = 8,
    degree: int = 2,
    b: float = 0.85,
    c: float = -0.8,
    *,
    basis: str | Basis = "kautz",
    per_order: bool = False,
    delay: int = 0,
    plain: bool = False,
    output: str | int | None = None,
    method: str | None = "global",
    region: str | None = None,
    seed: int = 0,
    interactive: bool = True,
) -> Exploration:
    """Show the explorer. What is set in it outlives a rerun and a restart of the kernel.

    Parameters
    ----------
    data : the result of `choose_data`, a Data, a data set's name or a file's path
    size, degree, b, c, per_order, delay, plain, region
        Where the controls start; see `vk.fit` and `vk.search`.
    basis : "kautz", "laguerre", "gobf" or a basis
        A basis, such as `model.basis`, brings its own poles in place of `b` and `c`.
    output : str or int, optional
        Which output, of data that has several.
    method, seed
        The search that Run starts.
    interactive : bool
        If False, run the search and show static figures. With ``method=None``, keep the poles as given.

    Returns
    -------
    Exploration
        Its `model`, `errors`, `code`, `setting` and `result` follow the controls, and `save()` saves the model.

    Examples
    --------
    >>> explorer = vk.widgets.explore(size=2, basis="laguerre", method="lm", interactive=False)  # doctest: +ELLIPSIS
    Search 'lm' on drive (simulated)...
    >>> sorted(explorer.errors)
    ['held_out_mse', 'training_mse', 'validation_mse']
    """
    source = data if isinstance(data, Source) else Source(data)
    start: dict[str, Any] = {"basis": basis, "size": size, "degree": degree, "b": b, "c": c}
    start |= {"per_order": per_order, "delay": delay, "plain": plain}
    setting = Setting.of(**start)
    region = one_of("region", usual_region(setting.poles.kind) if region is None else region, REGIONS)
    whole_number("seed", seed)
    if method is not None:
        one_of("method", method, METHODS)
    if not interactive:
        return _report(Exploration(source, setting, output), method, region, seed)
    explorer = LiveExplorer(source, start, method or "global", region, seed, output)
    display(explorer.widget)
    return explorer


def _report(exploration: Exploration, method: str | None, region: str, seed: int) -> Exploration:
    split, setting, paths = exploration.split, exploration.setting, {}
    if method is not None:
        found = exploration.result = exploration.search(method, region, seed).finish()
        setting = exploration.setting = setting.moved(found.poles)
        paths[method] = found.trace
        display(found)
    display(comparison_of(*split.fitted(setting).runs))
    part = split.excerpt(setting)
    problems, remark = part.problems(setting, 0)
    axes = centres(whole_window(setting.poles.sections[0], region), 32)
    surfaces = [surface_of(problem, axes) for problem in problems.values()]
    display(error_surface(*surfaces, paths=paths, mark=setting.basis, preview=part is not split))
    if remark:
        print(remark)
    if exploration.result is not None:
        display(search_progress(exploration.result))
    display(unit_circle(named_bases(setting.poles)), Code(exploration.code, language="python"))
    return exploration
