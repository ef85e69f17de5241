"""Times each client on each case, after checking that its results are right."""

import argparse
import contextlib
import dataclasses
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

from benchmarks import report
from benchmarks.cases import CASES, ROW_ACTIONS, Case
from benchmarks.contenders import CONTENDERS
from benchmarks.shapes import SHAPES
from benchmarks.targets import Database, Skip, Synthetic
from benchmarks.worker import Job, Measurement
from tests.sandbox import Sandbox, Server
from tests.sandbox.child import PROJECT_ROOT


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--only", metavar="PATTERN", help="run the cases whose name matches this regex")
    add("--all", action="store_true", help="run every case, not just the headline ones")
    add("--list", action="store_true", help="print the names of the chosen cases and stop")
    add("--client", action="append", choices=CONTENDERS, help="run only this client; repeatable")
    add("--uri", help="use this database, in which tables named BENCH_* are created and dropped")
    add("--json", metavar="FILE", type=Path, help="also write the results to this file")
    add("--max-rows", metavar="N", type=int, help="cap every case's rows, for a quick trial")
    add("--seconds", type=float, default=0.7, help="start repeats of a run for this long")
    add("--timeout", type=float, default=600, help="seconds that one client may take on one case")
    add("--verbose", action="store_true", help="show the traceback of a failure")
    return parser.parse_args()


def choose_cases(arguments: argparse.Namespace) -> list[Case]:
    if arguments.only:
        cases = [case for case in CASES if re.search(arguments.only, case.name)]
    else:
        cases = [case for case in CASES if arguments.all or case.default]
    if arguments.max_rows:
        cases = [dataclasses.replace(c, rows=min(c.rows, arguments.max_rows)) for c in cases]
    return list({case.name: case for case in reversed(cases)}.values())[::-1]


def run_job(job: Job, arguments: argparse.Namespace) -> Measurement:
    try:
        worker = subprocess.run(
            [sys.executable, "-m", "benchmarks.worker"],
            input=pickle.dumps(job),
            capture_output=True,
            cwd=PROJECT_ROOT,
            timeout=arguments.timeout,
        )
    except subprocess.TimeoutExpired:
        return Measurement(error=f"no result within {arguments.timeout:g} s")
    if worker.returncode == 0:
        return Measurement(**json.loads(worker.stdout.splitlines()[-1]))
    output = worker.stderr.decode(errors="replace")
    if arguments.verbose:
        print(output, file=sys.stderr)
    # The first exception: later ones come from cleaning up after it.
    exception = re.search(r"(?m)^(?:\w+\.)*(\w+: .*)", output)
    return Measurement(error=exception[1] if exception else f"exit status {worker.returncode}")


def run_contender(
    case: Case, contender: str, server: Server, target: Synthetic | Database, arguments
) -> Measurement:
    job = Job(
        case, contender, server, target.admin, SHAPES[case.shape].block, (None,), arguments.seconds
    )
    if not CONTENDERS[contender].sizes or case.action == "connect":
        return run_job(job, arguments)
    sizes = CONTENDERS[contender].sizes
    if case.action in ROW_ACTIONS:  # which may do best while a batch's objects stay in the cache
        sizes = (100, 300, 3_000, *sizes)
    # Sizes beyond the rows would only waste buffers; one more than the rows saves a round trip.
    sizes = tuple(sorted({min(size, case.rows + 1) for size in sizes}))
    if len(sizes) > 1:
        # In another process, since the largest size would inflate the memory of the best.
        trial = case
        if isinstance(target, Synthetic):
            trial = dataclasses.replace(case, rows=min(case.rows, max(case.rows // 5, 100_000)))
        tuned = run_job(dataclasses.replace(job, case=trial, sizes=sizes, seconds=0), arguments)
        if tuned.size is None:
            return tuned
        sizes = (tuned.size,)
    return run_job(dataclasses.replace(job, sizes=sizes), arguments)


def run_cases(cases: list[Case], target: Synthetic | Database, arguments) -> bool:
    """Returns whether our own driver got through every case."""
    environment = report.environment()
    print(", ".join(f"{name}: {value}" for name, value in environment.items()))
    print(f"Against {target.description}.\n{report.LEGEND}\n\n{report.HEADING}", flush=True)
    records = []
    ours: dict[str, Measurement | None] = {}
    for case in cases:
        contenders = arguments.client or (["ours"] if case.ours_only else CONTENDERS)
        try:
            with target.serving(case) as server:
                results = {
                    name: run_contender(case, name, server, target, arguments)
                    for name in contenders
                }
        except Skip as reason:
            print(f"{case.name:<34}skipped: {reason}", flush=True)
            continue
        ours[case.name] = results.get("ours")
        undivided = ours.get(dataclasses.replace(case, action="stream").name)
        print(report.lines(case, results, undivided), flush=True)
        clients = {
            name: dataclasses.asdict(result) | {"ratio": report.ratio(results, name)}
            for name, result in results.items()
        }
        records.append({"name": case.name, **dataclasses.asdict(case), "clients": clients})
        if arguments.json:
            document = {"environment": environment, "target": target.description, "cases": records}
            arguments.json.write_text(json.dumps(document, indent=1) + "\n")
    return not any(record["clients"].get("ours", {}).get("error") for record in records)


def main() -> int:
    arguments = parse_arguments()
    cases = choose_cases(arguments)
    if not cases:
        sys.exit(f"no case matches {arguments.only!r}; --all --list prints their names")
    if arguments.list:
        print(*(case.name for case in cases), sep="\n")
        return 0
    with contextlib.ExitStack() as stack:
        if arguments.uri:
            target = Database(Server.from_uri(arguments.uri))
        else:
            target = Synthetic(stack.enter_context(Sandbox()))
        return 0 if run_cases(cases, target, arguments) else 1


if __name__ == "__main__":
    sys.exit(main())
