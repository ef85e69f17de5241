"""Signals, closes and collections. Each gives a function for one round, which says how it ended."""

import contextlib
import gc
import os
import subprocess
import sys
import threading
import time
import traceback

import pyarrow as pa

from adbc_arrowttc import dbapi
from tests.soak.work import BEFORE, QUERY

# A process of its own, as a thread would send only when the driver lets go of the GIL.
SENDER = """
import os, signal, sys, time
signal.signal(signal.SIGINT, signal.SIG_IGN)
for line in sys.stdin:
    time.sleep(float(line))
    os.kill(os.getppid(), signal.SIGINT)
    os.write(1, b".")
"""


def is_usable(connection):
    return connection.execute("SELECT 'a' FROM dual").fetchall() == [("a",)]


@contextlib.contextmanager
def signals():
    def interrupted(bench, work, rng):
        job, seconds = bench.start(work)
        is_finished = False
        try:
            os.write(sender.stdin.fileno(), b"%f\n" % rng.uniform(0, seconds))
            work(job)
            is_finished = True
            time.sleep(10)
            raise AssertionError("the signal was lost")
        except KeyboardInterrupt as error:
            notes = " ".join(getattr(error, "__notes__", ()))
            frames = traceback.extract_tb(error.__traceback__)
            is_in_driver = any("adbc_arrowttc" in frame.filename for frame in frames)
        is_acknowledged = os.read(sender.stdout.fileno(), 1)
        assert is_acknowledged and "closed" not in notes and is_usable(job.connection), notes
        job.connection.rollback()
        stored = bench.stored()
        assert not bench.leftovers()
        if "unknown" in notes or (job.may_have_committed and not (is_finished or is_in_driver)):
            assert stored in (BEFORE, job.after)  # it was raised just before that call, or after
            return "beside the commit"
        is_committed = is_finished or ("too late" in notes and "pending" not in notes)
        assert stored == (job.after if is_committed else BEFORE), (stored, notes)
        if is_finished or not is_in_driver:
            return "outside the driver"
        return "too late" if is_committed else "stopped"

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SENDER], **pipes) as sender:
        yield interrupted


@contextlib.contextmanager
def closes():
    def closed(bench, work, rng):
        job, seconds = bench.start(work)
        target = rng.choice(("connection", "cursor", "reader"))
        closer = threading.Timer(
            rng.uniform(0, seconds), lambda: (getattr(job, target) or job.cursor).close()
        )
        closer.start()
        try:
            work(job)
            failure = None
        except dbapi.Error as error:
            failure = str(error)
        closer.join()
        if target != "connection":
            assert is_usable(job.connection)
            job.connection.rollback()
        if failure and "outcome is unknown" in failure:
            time.sleep(0.3)  # the server may still be at it
            assert bench.stored() in (BEFORE, job.after)
            return "outcome unknown"
        assert bench.stored() == (BEFORE if failure else job.after), failure
        return "error" if failure else "whole"

    yield closed


@contextlib.contextmanager
def collections():
    def litter(bench, rng):
        """Unfinished results in a cycle, on the work's connection or on one that goes with them."""
        connection = bench.connection if rng.random() < 0.8 else dbapi.connect(bench.uri)
        cursor = connection.execute(QUERY)
        cycle = [cursor, rng.choice(holders)(cursor)]
        cycle.append(cycle)

    holders = (
        lambda cursor: cursor.fetchone(),
        lambda cursor: cursor.fetch_record_batch(),
        lambda cursor: pa.RecordBatchReader.from_stream(cursor.fetch_arrow()),
        lambda cursor: cursor.adbc_statement,
    )

    def collected(bench, work, rng):
        job, seconds = bench.start(work)
        gc.collect()
        gc.disable()
        for _ in range(2):
            litter(bench, rng)
        is_by_thread = rng.random() < 0.5
        collector = threading.Timer(rng.uniform(0, seconds), gc.collect if is_by_thread else int)
        collector.start()
        if not is_by_thread:  # at the allocation that passes the threshold
            gc.set_threshold(gc.get_count()[0] + rng.randrange(1, 120))
            gc.enable()
        work(job)
        collector.join()
        gc.set_threshold(*thresholds)
        gc.enable()
        assert bench.stored() == job.after and is_usable(job.connection)
        return "by another thread" if is_by_thread else "by an allocation"

    thresholds = gc.get_threshold()
    gc.freeze()  # or each collection would take longer than the work
    yield collected


DISTURBANCES = {"signals": signals, "closes": closes, "collections": collections}
