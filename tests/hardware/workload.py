"""What the programs with known counts share. Each takes the name of a case, and prints its counts as JSON."""

# ruff: noqa: FA100 (Python 3.6 has no such import)

import ctypes
import json
import sys
import time
from collections import Counter
from typing import Any, Iterator, Optional

# Steps in each kind of run. `load` goes on until it is ended.
STEPS = {"overhead": 5000, "load": 10**12}


class Library:
    """Counts its calls. Integers are passed whole, and a function's status must be `success`."""

    def __init__(self, name: str, success: int = 0) -> None:
        try:
            self.library = ctypes.CDLL(name)
        except OSError:
            sys.exit(f"there is no {name}")
        self.success = success
        self.calls: Counter[str] = Counter()

    def ask(self, name: str, *arguments: Any, result: Any = ctypes.c_int, address: Optional[int] = None) -> Any:
        self.calls[name.replace("_v2", "")] += 1
        function: Any = ctypes.CFUNCTYPE(result)(address) if address else getattr(self.library, name)
        function.restype, function.argtypes = result, None
        return function(*(ctypes.c_int64(it) if isinstance(it, int) else it for it in arguments))

    def __call__(self, name: str, *arguments: Any) -> None:
        status = self.ask(name, *arguments)
        if status != self.success:
            sys.exit(f"{name} gives status {status}")

    def make(self, name: str, *arguments: Any) -> int:
        """For a function that stores a handle in its first argument."""
        handle = ctypes.c_int64()
        self(name, ctypes.byref(handle), *arguments)
        return handle.value


class Steps:
    """The main loop, which it times."""

    def __init__(self) -> None:
        self.case = sys.argv[1]
        self.count = STEPS.get(self.case, 100)
        self.seconds = float("nan")

    def __iter__(self) -> Iterator[int]:
        if self.case == "load":
            print("busy", flush=True)
        start = time.perf_counter()
        yield from range(self.count)
        self.seconds = time.perf_counter() - start

    def finish(self, library: Library, device: str, is_right: bool, **counts: Any) -> None:
        """`work` lists a call's name, a kind, a name or a direction, and how many of those the device ran."""
        if not is_right:
            sys.exit("the device computed a wrong result")
        step = self.seconds / self.count
        print(json.dumps({"device": device, "calls": library.calls, "step_seconds": step, **counts}))
