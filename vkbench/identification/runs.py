"""Several runs of the same signals, as the records of one data set."""

from ..data import Data, Record, periods_differ, require_data
from ..names import places


def as_one(data: object) -> Data:
    """The data, or a list of runs with the same signals as the records of one."""
    if not isinstance(data, list | tuple) or not data or not all(isinstance(run, Data) for run in data):
        return require_data(data)
    first, records = data[0], list[Record]()
    if (periods := [run.dt for run in data if run.dt]) and periods_differ(max(periods), min(periods)):
        raise ValueError(
            f"The runs have different sampling periods, from {min(periods):g} to {max(periods):g} s."
        )
    if len(periods) < len(data) and len({run.decimation or 1 for run in data}) > 1:
        raise ValueError(
            "The runs were decimated by different factors, so their sampling periods may differ."
        )
    for number, run in enumerate(data, start=1):
        try:
            inputs, outputs = (
                places(kind, *names)
                for kind, *names in (
                    ("input", run.input_names, first.input_names),
                    ("output", run.output_names, first.output_names),
                )
            )
        except ValueError:
            raise ValueError(
                f"The runs must have the same signals, but run {number} has {run.input_names} -> {run.output_names} "
                f"and the first has {first.input_names} -> {first.output_names}."
            ) from None
        records += run.with_inputs(inputs).with_outputs(outputs).records
    joined = first.with_records(records)
    joined.dt, joined.simulated = next(iter(periods), None), any(run.simulated for run in data)
    joined.name = ", ".join(dict.fromkeys(run.name for run in data if run.name))
    return joined
