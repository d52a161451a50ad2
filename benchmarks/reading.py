"""Time vk.read against pandas.read_csv on CSV files of a million rows, and on other formats against their libraries.

python benchmarks/reading.py [--cpu]

The target for CSV is at most 1.4 times pandas. Each figure is the best of five runs, taken in turn. pandas is told
the separator and the decimal mark, and is asked to parse the timestamps; vk.read is told only the columns.
With --cpu the figures are the processor time of all threads, which other programs disturb less than the clock.
"""

import sys
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path
from timeit import timeit

import nptdms
import numpy as np
import pandas as pd
from scipy.io import loadmat, savemat, wavfile

import vkbench as vk

ROWS, SHEET_ROWS = 1_000_000, 50_000
CLOCK = time.process_time if "--cpu" in sys.argv else time.perf_counter


def write_ods(frame, path):
    def row(values, attributes):
        cells = (
            f"<table:table-cell {attributes.format(v)}><text:p>{v}</text:p></table:table-cell>"
            for v in values
        )
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    rows = row(frame, 'office:value-type="string"') + "".join(
        row(values, 'office:value-type="float" office:value="{}"') for values in frame.to_numpy().tolist()
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<office:body><table:table table:name="Log">{rows}</table:table></office:body>'
        )


def write_tdms(frame, path):
    with nptdms.TdmsWriter(path) as file:
        file.write_segment([nptdms.ChannelObject("Rig", name, frame[name].to_numpy()) for name in frame])


def write_mat(frame, path):
    savemat(path, {name: frame[name].to_numpy() for name in frame}, do_compression=True)  # as MATLAB saves


def write_wav(frame, path):
    wavfile.write(path, 48_000, (2**15 * frame.to_numpy()).astype(np.int16))


def cases():
    """The label, the suffix, the signals, and the calls that write them and read them."""
    rng = np.random.default_rng(0)
    signals = pd.DataFrame(rng.standard_normal((ROWS, 2)), columns=["u", "y"])
    timed = signals.round(6).assign(time=np.arange(ROWS) / 100)[["time", "u", "y"]]
    stamped = timed.assign(time=pd.date_range("2024-03-05", periods=ROWS, freq="10ms"))
    to_csv = partial(pd.DataFrame.to_csv, index=False)
    for label, (frame, dialect, parsing) in {
        "u, y at full precision": (signals, {}, {}),
        "u, y as 12-bit counts": ((400 * signals + 2048).astype(int), {}, {}),
        "time, u, y": (timed, {}, {}),
        "semicolons, decimal commas": (timed, {"sep": ";", "decimal": ","}, {}),
        "1% of outputs missing": (timed.assign(y=timed.y.mask(rng.random(ROWS) < 0.01)), {}, {}),
        "ISO timestamps": (stamped, {}, {"parse_dates": ["time"]}),
    }.items():
        yield label, "csv", frame, partial(to_csv, **dialect), partial(pd.read_csv, **dialect, **parsing)
    yield "gzip: read_csv", "csv.gz", timed, to_csv, pd.read_csv
    sheet, read_sheet = timed[:SHEET_ROWS], partial(pd.read_excel, engine="calamine")
    yield (
        f"xlsx, {SHEET_ROWS:,} rows: read_excel",
        "xlsx",
        sheet,
        partial(pd.DataFrame.to_excel, index=False),
        read_sheet,
    )
    yield f"ods, {SHEET_ROWS:,} rows: read_excel", "ods", sheet, write_ods, read_sheet
    yield "MAT: loadmat", "mat", timed, write_mat, loadmat
    yield "TDMS: TdmsFile.read", "tdms", timed, write_tdms, nptdms.TdmsFile.read
    yield "WAV: wavfile.read", "wav", (4000 * signals).round() / 2**15, write_wav, wavfile.read


def seconds(call):
    """Without garbage collection, whose pauses would fall on either reader by chance."""
    return timeit(call, timer=CLOCK, number=1)


def timings(runs=5):
    """Each case's label, and the best seconds of its library and of vk.read."""
    with tempfile.TemporaryDirectory() as folder:
        for label, suffix, frame, write, read in cases():
            write(frame, path := Path(folder, f"run.{suffix}"))
            calls = partial(read, path), partial(vk.read, path, *((0, 1) if suffix == "wav" else "uy"))
            np.testing.assert_allclose(calls[1]().y, frame.y, rtol=1e-12)
            yield label, *np.min([[seconds(call) for call in calls] for _ in range(runs)], axis=0)


def main():
    print(f"{'file':30}{'library':>9}{'vk.read':>9}{'ratio':>7}")
    for label, theirs, ours in timings():
        print(f"{label:30}{theirs:8.4f}s{ours:8.4f}s{ours / theirs:7.2f}", flush=True)


if __name__ == "__main__":
    main()
