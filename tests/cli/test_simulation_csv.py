import io

import numpy as np
import pandas as pd

from vkbench.cli.simulation_csv import write_csv


def test_a_long_table_is_written_as_pandas_writes_it():
    rng = np.random.default_rng(0)
    values = rng.standard_normal(25_001) * 10.0 ** rng.integers(-30, 30, 25_001)
    values[[0, 9_999, 10_000, -1]] = np.nan, np.inf, np.nan, -0.0
    columns = {"sample": np.arange(len(values)), 'level, "upper"': values}
    write_csv(list(columns.items()), written := io.StringIO())
    assert written.getvalue() == pd.DataFrame(columns).to_csv(index=False, lineterminator="\n")
