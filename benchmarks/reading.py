"""Time vk.read against pandas.read_csv on CSV files of a million rows.

python benchmarks/reading.py

The target is at most 1.4 times pandas. Each figure is the best of five runs, taken in turn. pandas is told
the separator and the decimal mark, and is asked to parse the timestamps; vk.read is told only the columns.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import seconds

import vkbench as vk

ROWS = 1_000_000


def main():
    rng = np.random.default_rng(0)
    signals = pd.DataFrame(rng.standard_normal((ROWS, 2)), columns=["u", "y"])
    timed = signals.round(6).assign(time=np.arange(ROWS) / 100)[["time", "u", "y"]]
    stamped = timed.assign(time=pd.date_range("2024-03-05", periods=ROWS, freq="10ms"))
    cases = {
        "u, y at full precision": (signals, {}, {}),
        "u, y as 12-bit counts": ((400 * signals + 2048).astype(int), {}, {}),
        "time, u, y": (timed, {}, {}),
        "semicolons, decimal commas": (timed, {"sep": ";", "decimal": ","}, {}),
        "1% of outputs missing": (timed.assign(y=timed.y.mask(rng.random(ROWS) < 0.01)), {}, {}),
        "ISO timestamps": (stamped, {}, {"parse_dates": ["time"]}),
    }
    print(f"{'file':28}{'pandas':>9}{'vk.read':>9}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "run.csv"
        for label, (frame, dialect, parsing) in cases.items():
            frame.to_csv(path, index=False, **dialect)
            calls = partial(pd.read_csv, path, **dialect, **parsing), partial(vk.read, path, "u", "y")
            np.testing.assert_allclose(calls[1]().y, frame.y, rtol=1e-12)
            theirs, ours = np.min([[seconds(call) for call in calls] for _ in range(5)], axis=0)
            print(f"{label:28}{theirs:8.3f}s{ours:8.3f}s{ours / theirs:7.2f}")


if __name__ == "__main__":
    main()
