"""Settings for a process that is wholly vkbench's: a command, a report's kernel or a helper. Never for a user's."""

import atexit
import gc
import sys

HELPERS_VARIABLE = "VKBENCH_HELPERS"  # in the environment, the most helper processes that `identify` may use
STARTUP = f"from {__name__} import skip_needless_work; skip_needless_work()"  # for `python -c`
_OBJECTS_A_COLLECTION = (
    200_000  # at Python's usual 700, looking for garbage takes a quarter of the imports' time
)


def skip_needless_work() -> None:
    """Call it before the imports."""
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)
    # jsonschema would spend seconds on this grammar of web addresses, which notebooks' schemas do not use.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
