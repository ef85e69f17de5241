"""What the benchmark measures: one line for each case."""

from dataclasses import dataclass

THOUSAND, MILLION = 1_000, 1_000_000
ROW_ACTIONS = ("fetchall", "iterate", "executemany", "executemany_dicts")


@dataclass(frozen=True)
class Link:
    """The arguments of `Sandbox.mirror` for the synthetic server."""

    presents: str | None = None
    tls: bool = False
    encryption: str = "accepted"
    latency: float = 0  # seconds added to each round trip after login
    throttle: float = 0  # rows a second for each connection


LINKS = {
    "plain": Link(),
    "12.1": Link(presents="12.1"),
    "tls": Link(tls=True),
    "encrypted": Link(encryption="required"),
    "20ms": Link(latency=0.02),
    "throttled": Link(throttle=250 * THOUSAND),
}


@dataclass(frozen=True)
class Case:
    action: str  # a key of `files.ACTIONS`
    shape: str
    rows: int  # for each thread
    link: str = "plain"
    threads: int = 1
    calls: int = 1  # timed together and averaged, for work too short to time alone
    ours_only: bool = False
    default: bool = False  # the others run only if --all or --only asks for them

    @property
    def name(self) -> str:
        size = str(self.rows)
        for unit, suffix in ((THOUSAND, "k"), (MILLION, "M")):
            if self.rows % unit == 0:
                size = f"{self.rows // unit}{suffix}"
        link = "" if self.link == "plain" else f"/{self.link}"
        threads = "" if self.threads == 1 else f"/x{self.threads}"
        return f"{self.action}/{self.shape}/{size}{link}{threads}"


CASES = [
    # Shapes
    Case("read", "lineitem", MILLION, default=True),
    Case("read", "doubles", MILLION, default=True),
    Case("read", "sparse", 100 * THOUSAND, default=True),
    Case("read", "text", 200 * THOUSAND, default=True),
    Case("read", "repeats", 500 * THOUSAND),
    Case("read", "numbers", 500 * THOUSAND),
    Case("read", "national", 200 * THOUSAND, default=True),
    Case("read", "clob", 20 * THOUSAND, default=True),
    Case("read", "json", 50 * THOUSAND, default=True),
    Case("read", "vector", 20 * THOUSAND, default=True),
    Case("read", "points", 100 * THOUSAND, default=True),
    Case("read", "polygons", 5 * THOUSAND, default=True),
    Case("read", "points", MILLION),
    Case("read", "polygons", 50 * THOUSAND),
    Case("append", "lineitem", 500 * THOUSAND, default=True),
    Case("append", "doubles", 500 * THOUSAND, default=True),
    Case("append", "text", 200 * THOUSAND, default=True),
    Case("append", "sparse", 100 * THOUSAND),
    Case("append", "numbers", 500 * THOUSAND),
    Case("append", "points", 50 * THOUSAND),
    Case("append", "polygons", 2 * THOUSAND),
    Case("append", "points", MILLION),
    Case("append", "polygons", 50 * THOUSAND),
    Case("read", "ledger", 500 * THOUSAND),
    Case("read", "narrow", 5 * MILLION),
    Case("read", "wide", 20 * THOUSAND),
    Case("append", "ledger", 500 * THOUSAND),
    Case("append", "wide", 20 * THOUSAND),
    # Interfaces
    Case("stream", "lineitem", 500 * THOUSAND),
    Case("pandas", "lineitem", 200 * THOUSAND),
    Case("polars", "lineitem", 500 * THOUSAND),
    Case("create", "lineitem", 500 * THOUSAND),
    Case("executemany_arrow", "lineitem", 500 * THOUSAND),
    # Python rows
    *(
        Case(action, shape, 200 * THOUSAND, default=shape == "lineitem")
        for action in ROW_ACTIONS
        for shape in ("lineitem", "bare", "tickets", "ledger")
    ),
    # Sizes
    Case("connect", "lineitem", 1, calls=10, default=True),
    Case("read", "lineitem", 1, calls=500, default=True),
    Case("fetchone", "lineitem", 1, calls=2000, default=True),
    Case("fetchone", "narrow", 1, calls=2000),
    Case("lookup", "tickets", 1, calls=2000),
    Case("fetchall", "lineitem", THOUSAND, calls=50),
    Case("executemany", "lineitem", THOUSAND, calls=20),
    Case("read", "lineitem", THOUSAND, calls=50),
    Case("append", "lineitem", THOUSAND, calls=20),
    Case("stream", "lineitem", 10 * MILLION),
    # Links
    Case("read", "lineitem", 500 * THOUSAND, "12.1"),
    Case("read", "lineitem", 500 * THOUSAND, "tls"),
    Case("read", "lineitem", 500 * THOUSAND, "encrypted"),
    Case("read", "lineitem", MILLION, "20ms", default=True),
    Case("read", "lineitem", 1, "20ms", calls=10),
    Case("append", "lineitem", 500 * THOUSAND, "12.1"),
    Case("append", "lineitem", 500 * THOUSAND, "tls"),
    Case("append", "lineitem", 500 * THOUSAND, "encrypted"),
    Case("append", "lineitem", 500 * THOUSAND, "20ms"),
    # Threads: the same total as one connection's million rows
    Case("read", "lineitem", 250 * THOUSAND, threads=4),
    Case("read", "lineitem", MILLION, "throttled"),
    Case("read", "lineitem", 250 * THOUSAND, "throttled", threads=4),
    # Partitions: a case is compared with the stream of the same rows
    Case("stream", "lineitem", 3 * MILLION, "throttled", ours_only=True, default=True),
    Case("partitioned", "lineitem", 3 * MILLION, "throttled", ours_only=True, default=True),
    # Memory: flat at ten times the rows
    Case("stream", "lineitem", 2 * MILLION, ours_only=True),
    Case("stream", "lineitem", 20 * MILLION, ours_only=True, default=True),
    Case("partitioned", "lineitem", 2 * MILLION, ours_only=True),
    Case("partitioned", "lineitem", 20 * MILLION, ours_only=True),
    Case("append_stream", "lineitem", MILLION, ours_only=True),
    Case("append_stream", "lineitem", 10 * MILLION, ours_only=True),
    # The command line, whose memory is flat too
    *(
        Case(action, "lineitem", rows, ours_only=True)
        for action in ("export_parquet", "export_csv", "export_jsonl", "load_parquet", "load_csv")
        for rows in (MILLION, 10 * MILLION)
    ),
]
