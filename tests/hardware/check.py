"""Tries a gpuscope binary on this machine's GPUs. Exits 1 if any check fails."""

# ruff: noqa: FA100 (Python 3.6 has no such import)

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter
from typing import Any, Callable, List, Sequence, Tuple

import counts
import programs
import vendors
from harness import Bench, Failed, Skipped

APIS = ["cuda", "opencl", "egl", "vulkan"]
# Each has a name, a function, and its arguments after the bench.
CHECKS: List[Tuple[Any, ...]] = [
    *((f"cuda {case}", counts.known_counts, "cuda", case) for case in ["plain", "streams", "graphs", "managed"]),
    *((f"{api} plain", counts.known_counts, api, "plain") for api in APIS[1:]),
    *((f"sample {name}", programs.sample, name) for name in programs.SAMPLES),
    ("gromacs", programs.gromacs),
    ("pytorch", programs.pytorch),
    *((f"top {tool}", vendors.compare, tool) for tool in vendors.TOOLS),
    *((f"overhead {api}", counts.overhead, api) for api in APIS),
]


def judge(gpuscope: str, function: Callable[..., str], arguments: Sequence[str]) -> Tuple[str, str]:
    with tempfile.TemporaryDirectory(prefix="gpuscope-check-") as folder:
        try:
            return "pass", function(Bench(gpuscope, folder), *arguments)
        except Skipped as reason:
            return "skipped", str(reason)
        except Failed as reason:
            return "fail", str(reason)
        except (LookupError, TypeError, ValueError) as error:
            return "fail", f"the output could not be understood: {error!r}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/hardware-check", description=__doc__)
    parser.add_argument("binary", help="the gpuscope to try")
    parser.add_argument("only", nargs="*", metavar="CHECK", help="run only the checks whose names start so")
    options = parser.parse_args()
    gpuscope = shutil.which(options.binary) or parser.error(f"{options.binary} is not a program")
    for start in options.only:
        if not any(name.startswith(start) for name, *_ in CHECKS):
            parser.error(f"no check starts with {start!r}; there are: {', '.join(name for name, *_ in CHECKS)}")
    verdicts: Counter[str] = Counter()
    for name, function, *arguments in CHECKS:
        if name.startswith(tuple(options.only or [""])):
            verdict, reason = judge(os.path.abspath(gpuscope), function, arguments)
            verdicts[verdict] += 1
            print(f"{verdict:<8} {name:<22} {reason}", flush=True)
    print(f"{verdicts['pass']} passed, {verdicts['fail']} failed, {verdicts['skipped']} skipped")
    return 1 if verdicts["fail"] else 0


if __name__ == "__main__":
    sys.exit(main())
