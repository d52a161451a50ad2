"""`explore`: move the Kautz poles, and watch the fit, the error surfaces and the searches."""

from __future__ import annotations

from dataclasses import replace

from IPython.display import Code, display

from ..checks import one_of, whole_number
from ..data import Data
from ..figures.poles import error_surface, search_progress, unit_circle
from ..figures.time_series import comparison_of
from ..searching import METHODS, REGIONS
from ..searching.surfaces import surface_of
from ..systems.bases import Kautz
from ..systems.structure import require_degree, require_flag
from .exploration import Exploration, Setting
from .source import Source
from .surface_panel import WINDOWS, centres


def explore(
    data: Source | Data | str = "simulated-drive",
    size: int = 8,
    degree: int = 2,
    b: float = 0.85,
    c: float = -0.8,
    *,
    plain: bool = False,
    method: str | None = "global",
    region: str = "complex",
    seed: int = 0,
    interactive: bool = True,
) -> Exploration:
    """Show the explorer. The result's `model`, `errors` and `code` follow its controls.

    Parameters
    ----------
    data : the result of `choose_data`, a Data, a data set's name or a file's path
    size, degree, b, c, plain, region
        Where the controls start; see `vk.fit` and `vk.search`.
    method, seed
        The search that Run starts.
    interactive : bool
        If False, run the search and show static figures. With ``method=None``, keep the poles as given.
    """
    source = data if isinstance(data, Source) else Source(data)
    basis = Kautz(b, c, size)
    setting = Setting(basis.b, basis.c, basis.size, require_degree(degree), require_flag("plain", plain))
    one_of("region", region, REGIONS)
    whole_number("seed", seed)
    if method is not None:
        one_of("method", method, METHODS)
    if not interactive:
        return _report(Exploration(source, setting), method, region, seed)
    from .live_explorer import LiveExplorer

    explorer = LiveExplorer(source, setting, method or "global", region, seed)
    display(explorer.widget)
    return explorer


def _report(exploration: Exploration, method: str | None, region: str, seed: int) -> Exploration:
    split, setting, paths = exploration.split, exploration.setting, {}
    if method is not None:
        found = exploration.result = exploration.search(method, region, seed).finish()
        setting = exploration.setting = replace(setting, b=found.basis.b, c=found.basis.c)
        paths[method] = found.trace
        display(found)
    fitted = split.fitted(setting)
    display(comparison_of(fitted.training, fitted.held_out))
    part = split.excerpt(setting)
    problems, remark = part.problems(setting)
    surfaces = [surface_of(problem, *centres(WINDOWS[region], 32)) for problem in problems.values()]
    display(error_surface(*surfaces, paths=paths, mark=setting.basis, preview=part is not split))
    if remark:
        print(remark)
    if exploration.result is not None:
        display(search_progress(exploration.result))
    display(unit_circle(setting.basis), Code(exploration.code, language="python"))
    return exploration
