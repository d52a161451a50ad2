"""Settings that the explorer can jump to: the poles that `identify` finds, and the rows of the thesis's Table 5."""

from .. import datasets
from ..data import Data
from ..searching.poles import Poles
from ..systems.bases import Kautz
from ..thesis import printed
from .setting import Setting
from .source import Source

_IDENTIFY_SECONDS = 30.0


def identified(train: Data, now: Setting) -> Setting:
    """The first input's basis and delay in the best Volterra model of the present degree."""
    from ..identification import identify  # not sooner, as the explorer's first picture waits for its imports

    structure = "linear" if now.degree == 1 else "volterra"
    model = identify(
        train, structure=structure, degree=now.degree, time_budget=_IDENTIFY_SECONDS, progress=False
    )
    if model.basis is None:
        raise ValueError(
            "identify found no filter that helps on this data, so it has no poles to start from."
        )
    delay = model.summary()["channels"][0]["delay"]
    return Setting.of(
        basis=model.basis, size=model.basis.size, degree=now.degree, plain=False, delay=delay, per_order=False
    )


def table_5(source: Source, size: int) -> Setting:
    """Change `source` to all of the thesis's record, and give the plain model at the poles of a row."""
    if source.data is not None and printed.is_the_record(source.whole):
        source.choose(source.data, source.options | {"holdout": 0})
    else:
        datasets.load_whole("ced")  # if it is not to be had, the user's data stays
        source.choose("ced", {"records": [0], "holdout": 0})
    (b, c), _ = printed.TABLE_5[size]
    return Setting(Poles((Kautz(b, c, size),)), degree=2, plain=True)
