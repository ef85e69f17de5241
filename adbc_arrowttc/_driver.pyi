from typing import Any

INIT_ADDRESS: int

def export(stream: Any, address: int, closes_stream: bool) -> None: ...
