"""Public benchmark data sets with their official splits, and one simulated set that needs no file."""

from __future__ import annotations

import hashlib
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .checks import one_of
from .data import Data
from .writing import replacing

Span = tuple[int, int, int]  # record, first sample, one past the last sample
Column = str | int  # a MAT variable, or a column of a text file


@dataclass(frozen=True)
class Entry:
    """What is known of one data set.

    A model may use the first `window` outputs of each test record, and is scored on the rest.
    `test_labels` names the test records. `file` is None for simulated data.
    """

    title: str
    credit: str
    window: int
    test_labels: tuple[str, ...]
    train: tuple[Span, ...]
    test: tuple[Span, ...]
    dt: float | None = None
    file: str | None = None
    sha256: str = ""
    signals: tuple[tuple[tuple[Column, ...], Column], ...] = ()  # (inputs, output) of each record
    source: str = ""  # where a person finds the file
    url: str | None = None
    member: str | None = None  # the file's place in the zip archive at `url`


_BENCHMARKS = "https://www.nonlinearbenchmark.org"
_DAISY = "DaISy, the Database for the Identification of Systems (B. De Moor, editor; KU Leuven)"

CATALOGUE = {
    "simulated-drive": Entry(
        title="Belt drive with a rectifying speed sensor (simulated)",
        credit="Simulated by vkbench.plants.drive, after the coupled electric drives.",
        window=10,
        test_labels=("test",),
        train=((0, 0, 400),),
        test=((0, 400, 500),),
        dt=0.02,
    ),
    "ced": Entry(
        title="Coupled electric drives",
        credit="T. Wigren and M. Schoukens (2017), coupled electric drives data set, Uppsala University.",
        window=10,
        test_labels=("low", "high"),
        train=((0, 0, 400), (1, 0, 400)),
        test=((0, 400, 500), (1, 400, 500)),
        dt=0.02,
        file="DATAUNIF.MAT",
        sha256="102c8d8012d6e850d50c13227b8c2280fe69f8bc4a845177f8bc3d761d152c89",
        signals=((("u11",), "z11"), (("u12",), "z12")),
        source=_BENCHMARKS,
        url="https://uu.diva-portal.org/smash/get/diva2:1165531/FULLTEXT01.zip",
        member="DATAUNIF.MAT",
    ),
    "silverbox": Entry(
        title="Silverbox, an electronic Duffing oscillator",
        credit="T. Wigren and J. Schoukens (2013), Silverbox data set.",
        window=50,
        test_labels=("multisine", "arrow", "arrow without extrapolation"),
        train=((0, 40650, 105712),),
        test=((0, 105712, 127400), (0, 100, 40575), (0, 100, 32100)),
        dt=1 / 610.35,
        file="SNLS80mV.mat",
        sha256="5c7413a52255af0cb4e2f93fb6903beb92b08965ba1e6ad0a6ffedfed8477ed4",
        signals=((("V1",), "V2"),),
        source=_BENCHMARKS,
    ),
    "wiener-hammerstein": Entry(
        title="Wiener-Hammerstein circuit",
        credit="J. Schoukens, J. Suykens and L. Ljung, Wiener-Hammerstein benchmark, SYSID 2009.",
        window=50,
        test_labels=("test",),
        train=((0, 5200, 105200),),
        test=((0, 105200, 184000),),
        dt=1 / 51200,
        file="WienerHammerBenchMark.mat",
        sha256="096e6128687efb664d146d28fc17db4c5a94f247c4b3a2e451319be1efb25ae2",
        signals=((("uBenchMark",), "yBenchMark"),),
        source=_BENCHMARKS,
        url="http://www.ee.kth.se/~hjalmars/ifac_tc11_benchmarks/2009_wienerhammerstein/"
        "WienerHammerBenchMark.mat",
    ),
    "cascaded-tanks": Entry(
        title="Cascaded tanks with overflow",
        credit="M. Schoukens, P. Mattsson, T. Wigren and J.-P. Noël, cascaded tanks benchmark.",
        window=50,
        test_labels=("test",),
        train=((0, 0, 1024),),
        test=((1, 0, 1024),),
        dt=4.0,
        file="dataBenchmark.mat",
        sha256="cb2f88d4388be4d3f2a24c6402fba804976aac5f2e1f26cda59ea0a38d016eab",
        signals=((("uEst",), "yEst"), (("uVal",), "yVal")),
        source=_BENCHMARKS,
        url="https://data.4tu.nl/file/d4810b78-6cdd-48fe-8950-9bd601e5f47f/"
        "3b697e42-01a4-4979-a370-813a456c36f5",
        member="CascadedTanksFiles/dataBenchmark.mat",
    ),
    "dryer": Entry(
        title="Hair dryer",
        credit=f"{_DAISY}.",
        window=20,
        test_labels=("test",),
        train=((0, 0, 600),),
        test=((0, 600, 1000),),
        file="dryer.dat",
        sha256="adcb2f5a1d9e174d08dd49f7f037626745b5e69cbda0bc1e8dca2a7c687d4538",
        signals=(((0,), 1),),
        source=_DAISY,
    ),
    "exchanger": Entry(
        title="Heat exchanger",
        credit=f"{_DAISY}.",
        window=20,
        test_labels=("test",),
        train=((0, 0, 2400),),
        test=((0, 2400, 4000),),
        dt=1.0,
        file="exchanger.dat",
        sha256="cfb5a447fb573f87de33760e156cbf5da1f9802ae8a03a1b3c39ce8eb656fa6c",
        signals=(((1,), 2),),
        source=_DAISY,
    ),
    "winding": Entry(
        title="Winding process, five inputs",
        credit=f"{_DAISY}.",
        window=20,
        test_labels=("test",),
        train=((0, 0, 1500),),
        test=((0, 1500, 2500),),
        dt=0.1,
        file="winding.dat",
        sha256="2c81e2760cd2360aa10d6cbd8fbc0c4c83f35dabefaa3e412e974d166413a9af",
        signals=(((0, 1, 2, 3, 4), 5),),
        source=_DAISY,
    ),
}
NAMES = tuple(CATALOGUE)


def describe(name: str) -> Entry:
    """The title, credit, test window and test-record labels of a data set."""
    return CATALOGUE[one_of("data set", name, CATALOGUE)]


def available() -> tuple[str, ...]:
    """The names that load now, with no download."""
    return tuple(name for name, entry in CATALOGUE.items() if entry.file is None or _local_copy(entry))


def load(name: str = "simulated-drive") -> tuple[Data, Data]:
    """The training and test data of a data set, in its official split.

    Files come from the folder named in ``VKBENCH_DATA``, or else from a download that is verified and cached.
    """
    entry, whole = describe(name), load_whole(name)

    def cut(spans: tuple[Span, ...]) -> Data:
        return whole.with_records([whole.record(k)[start:stop].records[0] for k, start, stop in spans])

    return cut(entry.train), cut(entry.test)


def load_whole(name: str = "simulated-drive") -> Data:
    """The records of a data set as measured, before the split."""
    entry = describe(name)
    if entry.file is None:
        from .plants.simulated import drive

        return drive()
    path = _local_copy(entry) or _download(name, entry)
    if path.suffix.lower() == ".mat":
        from scipy.io import loadmat

        columns = loadmat(path)
    else:
        columns = dict(enumerate(np.loadtxt(path).T))
    records = [
        (np.column_stack([columns[key].ravel() for key in inputs]), columns[output])
        for inputs, output in entry.signals
    ]
    return Data.from_records(records, entry.dt, name=name)


def _cache() -> Path:
    if folder := os.environ.get("VKBENCH_CACHE"):
        return Path(folder).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("vkbench")


def _is_genuine(content: bytes, entry: Entry) -> bool:
    return hashlib.sha256(content).hexdigest() == entry.sha256


def _copies(entry: Entry) -> list[Path]:
    own = os.environ.get("VKBENCH_DATA")
    folders = [Path(own).expanduser(), _cache()] if own else [_cache()]
    return [path for folder in folders if (path := folder / str(entry.file)).is_file()]


def _local_copy(entry: Entry) -> Path | None:
    return next((path for path in _copies(entry) if _is_genuine(path.read_bytes(), entry)), None)


def _download(name: str, entry: Entry) -> Path:
    advice = (
        f"Get {entry.file} from {entry.url or entry.source}, put it in a folder, "
        "and set the environment variable VKBENCH_DATA to that folder."
    )
    target = _cache() / str(entry.file)
    if wrong := [path for path in _copies(entry) if path != target]:
        raise ValueError(f"{wrong[0]} is not the published file: its SHA-256 differs. {advice}")
    if entry.url is None:
        raise ValueError(f"The data set {name!r} has no automatic download. {advice}")
    import pooch

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as temporary:
            # The known hash is that of the data file, not of its archive, so it is checked after unpacking.
            pooch.HTTPDownloader(timeout=30)(entry.url, str(temporary), None)
            if entry.member:
                with zipfile.ZipFile(temporary) as archive:
                    content = archive.read(entry.member)
                temporary.write_bytes(content)
            if not _is_genuine(temporary.read_bytes(), entry):
                raise OSError("its SHA-256 differs from that of the published file")
    except (OSError, KeyError, zipfile.BadZipFile) as error:
        raise ValueError(f"Could not download the data set {name!r}: {error}. {advice}") from None
    return target
