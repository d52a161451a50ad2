"""Public benchmark data sets with their official splits, and one simulated set that needs no file."""

from __future__ import annotations

import hashlib
import io
import os
import time
import warnings
import zipfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .checks import one_of
from .data import Data
from .writing import replacing

Span = tuple[int, int, int | None]  # record, first sample, one past the last sample
Column = str | int  # a variable, or a column of a text file
Signals = tuple[tuple[tuple[Column, ...], Column], ...]  # (inputs, output) of each record

_PAUSES = (0.2, 1.0, 3.0)  # seconds before each further attempt at a download


class Edition(NamedTuple):
    """Files that hold a data set, and have no known checksum. Of several, a variable is ``file:name``."""

    files: tuple[str, ...]
    signals: Signals


@dataclass(frozen=True)
class Entry:
    """What is known of one data set.

    A model may use the first `window` outputs of each test record, and is scored on the rest.
    `test_labels` names the test records. The data is in `file`, or in any of `editions`, or else is simulated.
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
    signals: Signals = ()
    source: str = ""  # where a person finds the file
    url: str | None = None
    member: str | None = None  # the file's place in the zip archive at `url`
    editions: tuple[Edition, ...] = ()
    simulated: bool = False


_BENCHMARKS = "https://www.nonlinearbenchmark.org"
_TWO_RUNS: Signals = ((("u",), "y"), (("u_test",), "y_test"))
_MIRROR_LEVELS = (100, 200, 300)  # mV
_MIRROR_RUNS: Signals = tuple(
    ((f"u_{level}mV_{part}",), f"y_{level}mV_{part}")
    for part, level in product(("train", "test"), _MIRROR_LEVELS)
)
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
        simulated=True,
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
    "emps": Entry(
        title="Electro-mechanical positioning system",
        credit="A. Janot, M. Gautier and M. Brunot (2019), data set and reference models of EMPS.",
        window=20,
        test_labels=("test",),
        train=((0, 0, 24841),),
        test=((1, 0, 24841),),
        dt=0.001,
        source=_BENCHMARKS,
        editions=(
            Edition(
                ("DATA_EMPS.mat", "DATA_EMPS_PULSES.mat"),
                tuple(((f"{file}:vir",), f"{file}:qm") for file in ("DATA_EMPS.mat", "DATA_EMPS_PULSES.mat")),
            ),
            Edition(("plants/emps.npz",), _TWO_RUNS),
        ),
    ),
    "bouc-wen": Entry(
        title="Bouc-Wen hysteresis (simulated)",
        credit="J.-P. Noël and M. Schoukens, hysteretic benchmark with a dynamic nonlinearity.",
        window=50,
        test_labels=("multisine",),
        train=((0, 0, None),),  # the benchmark leaves the training run to whoever simulates it
        test=((1, 0, 8192),),
        dt=1 / 750,
        source=f"{_BENCHMARKS} and, for train.h5, the repository forgi86/dynonet on GitHub",
        editions=(
            Edition(
                ("train.h5", "uval_multisine.mat", "yval_multisine.mat"),
                (
                    (("train.h5:multisine/u",), "train.h5:multisine/y"),
                    (("uval_multisine.mat:uval_multisine",), "yval_multisine.mat:yval_multisine"),
                ),
            ),
            Edition(("plants/bouc_wen.npz",), _TWO_RUNS),
        ),
        simulated=True,
    ),
    "steering-mirror": Entry(
        title="Fine steering mirror, three inputs and three outputs",
        credit="M. Floren and others (2024), CubeSpec fine steering mirror; CC BY 4.0.",
        window=1000,
        test_labels=tuple(f"{level} mV, run {run}" for level, run in product(_MIRROR_LEVELS, (1, 2, 3))),
        # A run is two periods of 8,192 samples. The end of the first leads in to the second, which is scored.
        train=tuple((run, 0, 16384) for run in range(18)),
        test=tuple((run, 7192, 16384) for run in range(18, 27)),
        dt=1 / 6400,
        source=_BENCHMARKS,
        editions=(
            Edition(("combined_data.npz",), _MIRROR_RUNS),
            Edition(("steering_mirror.npz",), _MIRROR_RUNS),
        ),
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
    """What is known of a data set, without loading it.

    Parameters
    ----------
    name : str
        One of `NAMES`.

    Returns
    -------
    Entry
        With `title`, `credit`, `window` and `test_labels`.

    Examples
    --------
    >>> vk.datasets.describe("silverbox").window
    50
    """
    return CATALOGUE[one_of("data set", name, CATALOGUE)]


def available() -> tuple[str, ...]:
    """The data sets that load now, with no download.

    Returns
    -------
    tuple of str

    Examples
    --------
    >>> "simulated-drive" in vk.datasets.available()
    True
    """
    return tuple(name for name, entry in CATALOGUE.items() if _needs_no_file(entry) or _local_files(entry))


def load(name: str = "simulated-drive") -> tuple[Data, Data]:
    """The training and test data of a data set, in its official split.

    Parameters
    ----------
    name : str
        One of `NAMES`. Its files come from the folder named in ``VKBENCH_DATA``, or else from a download that
        is verified and cached.

    Returns
    -------
    train, test : Data

    Examples
    --------
    >>> train, test = vk.datasets.load("simulated-drive")
    >>> len(train), len(test)
    (400, 100)
    """
    entry, whole = describe(name), load_whole(name)

    def cut(spans: tuple[Span, ...]) -> Data:
        return whole.with_records([whole.record(k)[start:stop].records[0] for k, start, stop in spans])

    return cut(entry.train), cut(entry.test)


def load_whole(name: str = "simulated-drive") -> Data:
    """The records of a data set as measured, before the split.

    Parameters
    ----------
    name : str
        As for `load`.

    Returns
    -------
    Data

    Examples
    --------
    >>> len(vk.datasets.load_whole("simulated-drive"))
    500
    """
    entry = describe(name)
    if _needs_no_file(entry):
        from .plants.simulated import drive

        return drive()
    paths, signals = _local_files(entry) or ([_download(name, entry)], entry.signals)
    try:
        variables = {
            f"{path.name}:{key}" if paths[1:] else key: it
            for path in paths
            for key, it in _variables(path).items()
        }
        runs = [
            run
            for inputs, output in signals
            for run in _runs([variables[it] for it in inputs], variables[output])
        ]
        if entry.editions and any(len(runs[k][1]) != stop for k, _, stop in entry.train + entry.test if stop):
            raise ValueError("its records have other lengths")
        return Data.from_records(runs, entry.dt, name=name, simulated=entry.simulated)
    except Exception as error:  # a file without a checksum may be anything
        raise ValueError(
            f"{' or '.join(map(str, paths))} is not the published file: {error}. {_advice(entry)}"
        ) from None


def _needs_no_file(entry: Entry) -> bool:
    return entry.file is None and not entry.editions


def _variables(path: Path) -> dict[Any, Any]:
    if path.suffix.lower() == ".dat":
        return dict(enumerate(np.loadtxt(path).T))
    if path.suffix == ".h5":
        import h5py

        with h5py.File(path, "r") as file:
            return {f"{group}/{key}": array[()] for group in file for key, array in file[group].items()}
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return dict(arrays)
    from scipy.io import loadmat

    return loadmat(path)


def _runs(inputs: list[Any], output: Any) -> list[tuple[Any, Any]]:
    """One run from vectors. Arrays of shape (samples, signals, runs, periods) give several."""
    if output.ndim < 4:
        return [(np.column_stack([signal.ravel() for signal in inputs]), output.ravel())]
    u, y = (
        array.transpose(2, 3, 0, 1).reshape(array.shape[2], -1, array.shape[1])
        for array in (inputs[0], output)
    )
    return list(zip(u, y, strict=True))


def _cache() -> Path:
    if folder := os.environ.get("VKBENCH_CACHE"):
        return Path(folder).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("vkbench")


def _is_genuine(content: bytes, entry: Entry) -> bool:
    return hashlib.sha256(content).hexdigest() == entry.sha256


def _folders() -> list[Path]:
    own = os.environ.get("VKBENCH_DATA")
    return [Path(own).expanduser(), _cache()] if own else [_cache()]


def _copies(entry: Entry) -> list[Path]:
    return [path for folder in _folders() if (path := folder / str(entry.file)).is_file()]


def _local_files(entry: Entry) -> tuple[list[Path], Signals] | None:
    for path in _copies(entry):
        if _is_genuine(path.read_bytes(), entry):
            return [path], entry.signals
    for folder, edition in product(_folders(), entry.editions):
        if all((folder / file).is_file() for file in edition.files):
            return [folder / file for file in edition.files], edition.signals
    return None


def _advice(entry: Entry) -> str:
    files = entry.editions[0].files if entry.editions else (str(entry.file),)
    return (
        f"Get {' and '.join(files)} from {entry.url or entry.source}, put {'them' if files[1:] else 'it'} in a "
        "folder, and set the environment variable VKBENCH_DATA to that folder."
    )


def _download(name: str, entry: Entry) -> Path:
    advice, target = _advice(entry), _cache() / str(entry.file)
    if wrong := [path for path in _copies(entry) if path != target]:
        raise ValueError(f"{wrong[0]} is not the published file: its SHA-256 differs. {advice}")
    if entry.url is None:
        raise ValueError(f"The data set {name!r} has no automatic download. {advice}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # The known hash is that of the data file, not of its archive, so it is checked after unpacking.
        content = _fetch(entry.url, is_hashed=entry.member is None)
        if entry.member:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                content = archive.read(entry.member)
        if not _is_genuine(content, entry):
            raise OSError("its SHA-256 differs from that of the published file")
        with replacing(target) as temporary:
            temporary.write_bytes(content)
    except (OSError, KeyError, zipfile.BadZipFile) as error:
        raise ValueError(f"Could not download the data set {name!r}: {error}. {advice}") from None
    return target


def _fetch(url: str, is_hashed: bool) -> bytes:
    """With a few attempts. A host's certificate need not be good if a known hash vouches for every byte."""
    import requests

    verify, pauses = True, list(_PAUSES)
    while True:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Unverified HTTPS request")
                reply = requests.get(url, timeout=30, verify=verify)
            reply.raise_for_status()
            return reply.content
        except requests.RequestException as error:
            status = 500 if error.response is None else error.response.status_code
            if not pauses or (
                status < 500 and status not in (408, 429)
            ):  # such a refusal would only be repeated
                raise
            verify = verify and not (is_hashed and isinstance(error, requests.exceptions.SSLError))
            time.sleep(pauses.pop(0))
