"""For the runs that mean nothing without AddressSanitizer."""

import sys
from pathlib import Path

import pyarrow as pa

from adbc_arrowttc.codec import rows


def require_sanitizer() -> None:
    if b"__asan_init" not in Path(rows.__file__).read_bytes():
        sys.exit(f"{rows.__file__} was built without AddressSanitizer; use the make target")
    if pa.default_memory_pool().backend_name != "system":
        sys.exit("the sanitizer cannot see Arrow's buffers; set ARROW_DEFAULT_MEMORY_POOL=system")
