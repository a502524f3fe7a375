"""What the programs with known counts share. Each takes the name of a case, and prints its counts as JSON."""

import ctypes
import json
import sys
import time
from collections import Counter

# Steps in each kind of run. `load` goes on until it is ended.
STEPS = {"overhead": 5000, "load": 10**12}


class Library:
    """Counts its calls. Integers are passed whole, and a function's status must be `success`."""

    def __init__(self, name, success=0):
        try:
            self.library = ctypes.CDLL(name)
        except OSError:
            sys.exit(f"there is no {name}")
        self.success = success
        self.calls = Counter()

    def ask(self, name, *arguments, result=ctypes.c_int, address=None):
        self.calls[name] += 1
        function = ctypes.CFUNCTYPE(result)(address) if address else getattr(self.library, name)
        function.restype, function.argtypes = result, None
        return function(*(ctypes.c_int64(it) if isinstance(it, int) else it for it in arguments))

    def __call__(self, name, *arguments):
        status = self.ask(name, *arguments)
        if status != self.success:
            sys.exit(f"{name} gives status {status}")

    def make(self, name, *arguments):
        """For a function that stores a handle in its first argument."""
        handle = ctypes.c_int64()
        self(name, ctypes.byref(handle), *arguments)
        return handle.value


class Steps:
    """The main loop, which it times."""

    def __init__(self):
        self.case = sys.argv[1]
        self.count = STEPS.get(self.case, 100)
        self.seconds = None

    def __iter__(self):
        if self.case == "load":
            print("busy", flush=True)
        start = time.perf_counter()
        yield from range(self.count)
        self.seconds = time.perf_counter() - start

    def finish(self, library, device, is_right, **counts):
        """`work` lists a call's name, a kind, a name or a direction, and how many of those the device ran."""
        if not is_right:
            sys.exit("the device computed a wrong result")
        step = self.seconds / self.count
        print(json.dumps({"device": device, "calls": library.calls, "step_seconds": step, **counts}))
