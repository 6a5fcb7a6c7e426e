"""Tells the libraries that cudapy knows from the user's own modules."""

import functools
import linecache
import os
import sys

_STANDARD_FOLDER = os.path.join(os.path.dirname(linecache.__file__), "")  # `sysconfig` is slow to import.


@functools.lru_cache(maxsize=1024)
def is_library_module(name: str) -> bool:
    package = name.partition(".")[0]
    if package in sys.stdlib_module_names and package != "__main__":  # A user's file may have such a name.
        path = getattr(sys.modules.get(package), "__file__", None)
        return path is None or path.startswith(_STANDARD_FOLDER)
    return package in ("cudapy", "numpy", "numba", "ml_dtypes")
