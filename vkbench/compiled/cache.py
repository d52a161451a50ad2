"""Machine code on disk that is never stale, and whose loss costs only a recompile.

numba compiles a kernel's callees and constants into it, but watches only the kernel's own file.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.runtime import rtsys

# By module. Taken on import, since a pull may change the files under a running session.
_source_digests: dict[str, str] = {}


def keep_on_disk(compiled: Any, function: Callable[..., Any]) -> None:
    """Give `compiled`, numba's dispatcher for `function`, a cache."""
    # Without a source file or a writable folder, each process compiles for itself.
    with suppress(OSError, RuntimeError):
        _source_digests[function.__module__] = _digest(Path(function.__code__.co_filename).read_bytes())
        compiled._cache = _Cache(function)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


# These set numba's options, and define instructions of their own.
_COMPILER = _digest(
    b"".join(Path(__file__).with_name(name).read_bytes() for name in ("kernels.py", "lanes.py"))
)


def _stamp(module_name: str) -> str:
    """A digest of what can end up in a module's kernels.

    That is the source of each module with kernels that it imports, directly or not, and the values of the
    constants, named in capitals, that those modules can see.
    """
    package = module_name.partition(".")[0]
    parts, waiting = {}, [module_name]
    while waiting:
        name = waiting.pop()
        if name in parts or name not in sys.modules or name.partition(".")[0] != package:
            continue
        members = dict(vars(sys.modules[name]))
        constants = {key: value for key, value in members.items() if key.isupper() and _is_numeric(value)}
        parts[name] = _source_digests.get(name), {key: _exact(value) for key, value in constants.items()}
        if name in _source_digests:
            waiting += [value.__name__ for value in members.values() if isinstance(value, ModuleType)]
            waiting += [str(value.__module__) for value in members.values() if hasattr(value, "__module__")]
    return _digest(repr((_COMPILER, sorted(parts.items()))).encode())


def _is_numeric(value: Any) -> bool:
    return (
        all(map(_is_numeric, value)) if isinstance(value, tuple) else isinstance(value, Number | np.ndarray)
    )


def _exact(constant: Any) -> Any:
    """In a form whose repr keeps every digit."""
    return (
        [_exact(part) for part in constant] if isinstance(constant, tuple) else np.asarray(constant).tolist()
    )


@cache
def _folder() -> str:
    """One for all kernels: NUMBA_CACHE_DIR, the package's own cache folder, or else the user's."""
    return caching.FunctionCache(_digest).cache_path


class _Cache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _SealedFiles(function)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first load all that it can compile, in a tenth of a second. Code needs only its runtime."""
        rtsys.initialize(target_context)
        with suppress(Exception):  # unpickling a damaged file can raise anything
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _SealedFiles(caching.IndexDataCacheFile):
    """Each file of code says what it was compiled from.

    The index cannot vouch for that: it is written first, so after a failed write it points at older code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        python = sys.implementation.cache_tag
        super().__init__(_folder(), f"{function.__module__}.{function.__name__}.{python}", source_stamp=None)
        self._module = function.__module__

    def load(self, key: Any) -> Any:
        self._source_stamp = _stamp(self._module)  # not sooner: the module was still being imported
        seal, code = super().load(key) or (None, b"")
        return pickle.loads(code) if seal == self._seal(key, code) else None

    def save(self, key: Any, data: Any) -> None:
        code = serialize.dumps(data)
        super().save(key, (self._seal(key, code), code))

    def _seal(self, key: Any, code: bytes) -> tuple[Any, ...]:
        return numba.__version__, self._source_stamp, key, _digest(code)

    def _load_index(self) -> dict[Any, str]:
        try:
            return super()._load_index()
        except Exception:  # damaged, so the next save replaces it
            return {}
