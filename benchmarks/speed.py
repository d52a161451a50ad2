"""Time vkbench beside the plain script, its peers and the floor, and print Markdown tables.

    python benchmarks/speed.py [targets] [features] [grid] [interfaces] [--full] [--only PART ...]

The plain script is lfilter for each function, column_stack and lstsq. The floor is a bare Gram product and
Cholesky factor of the same shape. Both get the better of one and two BLAS threads. Short calls are repeated
and the quickest counts; compiled code is loaded beforehand, except in whole processes.

VKBENCH_DATA names the folder with the measured data; without it all data is simulated. SysIdentPy caps numpy,
so SYSIDENTPY_PYTHON names the interpreter of an environment that has it.
"""

import argparse
import platform
from importlib.metadata import version

import speed_features
import speed_grid
import speed_interfaces
import speed_targets
from timing import duration, seconds

from vkbench.compiled import cores

SECTIONS = {
    "targets": speed_targets,
    "features": speed_features,
    "grid": speed_grid,
    "interfaces": speed_interfaces,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default all"
    )
    parser.add_argument(
        "--full", action="store_true", help="every shape of the grid, with longer time limits"
    )
    parts = [part for section in SECTIONS.values() for part in section.PARTS]
    parser.add_argument(
        "--only", nargs="+", choices=parts, default=parts, metavar="PART", help=", ".join(parts)
    )
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}; choose from {', '.join(SECTIONS)}")
    chosen = {
        name: [part for part in SECTIONS[name].PARTS if part in options.only]
        for name in options.sections or SECTIONS
    }
    if not any(chosen.values()):
        parser.error(f"{', '.join(options.only)} is not a part of {', '.join(chosen)}")

    packages = ", ".join(f"{name} {version(name)}" for name in ("vkbench", "numpy", "scipy", "numba"))
    print(
        f"{cores()} cores, {platform.system()} {platform.machine()}, Python {platform.python_version()}, {packages}"
    )
    for name, parts in chosen.items():
        if parts:
            print(f"\n## {name.capitalize()}")
            print(f"\nThis section took {duration(seconds(SECTIONS[name].run, parts, options.full))}.")


if __name__ == "__main__":
    main()
