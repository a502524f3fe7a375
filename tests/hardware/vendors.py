"""Compares `top` with each vendor's own tool, while a GPU is busy if any program of ours can make it so."""

# ruff: noqa: FA100 (Python 3.6 has no such import)

import contextlib
import csv
import json
import shutil
import subprocess
from typing import Any, Callable, Dict, Iterator, List, Optional

from harness import Bench, Json, Skipped, require, workload

# By PCI address, in the order of TOLERANCES.
Figures = Dict[str, List[Optional[float]]]

MIB = 1 << 20
# The two cannot look at the same instant. A figure may lie this far outside the tool's readings before and after:
# an amount, and a share of the reading.
TOLERANCES = {
    "busy_percent": (20, 0),
    "memory_total_bytes": (0, 0.05),
    "memory_used_bytes": (64 * MIB, 0.05),
    "temperature_celsius": (5, 0),
    "power_watts": (15, 0.25),
}


def number(text: Any, unit: int = 1) -> Optional[float]:
    """None for what a tool prints when it does not know."""
    try:
        return float(text["value"] if isinstance(text, dict) else text) * unit
    except (TypeError, ValueError):
        return None


def nvidia_smi(bench: Bench, _: List[Json]) -> Figures:
    fields = "pci.bus_id,utilization.gpu,memory.total,memory.used,temperature.gpu,power.draw"
    output = bench.untraced(["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits"])
    rows = csv.reader(output.splitlines())
    return {row[0][-12:].lower(): list(map(number, row[1:], [1, MIB, MIB, 1, 1])) for row in rows}


def rocm_smi(bench: Bench, _: List[Json]) -> Figures:
    output = bench.untraced(["rocm-smi", "--showbus", "--showuse", "--showmeminfo", "vram", "--json"])
    cards = json.loads(output).values()
    keys = ["GPU use (%)", "VRAM Total Memory (B)", "VRAM Total Used Memory (B)"]
    return {card["PCI Bus"].lower(): [number(card.get(key)) for key in keys] for card in cards if "PCI Bus" in card}


def amd_smi(bench: Bench, _: List[Json]) -> Figures:
    def ask(*arguments: str) -> Any:
        answer = json.loads(bench.untraced(["amd-smi", *arguments, "--json"]))
        return answer["gpu_data"] if isinstance(answer, dict) else answer

    addresses = {gpu["gpu"]: gpu["bdf"].lower() for gpu in ask("list")}
    return {
        addresses[gpu["gpu"]]: [number(gpu["usage"]["gfx_activity"])]
        + [number(gpu["mem_usage"][key], MIB) for key in ("total_vram", "used_vram")]
        for gpu in ask("metric", "--usage", "--mem-usage")
    }


def intel_gpu_top(bench: Bench, devices: List[Json]) -> Figures:
    """It prints until it is ended, and its first reading covers no time."""
    found: Figures = {}
    for address in (device["id"] for device in devices if device["driver"] == "i915"):
        script = 'timeout 1.5 intel_gpu_top -J -s 500 -d "sys:$(realpath "$0")"; [ $? = 124 ]'
        output = bench.untraced(["sh", "-c", script, f"/sys/bus/pci/devices/{address}"])
        last = output.rsplit('"engines":', 2)[-2 if output.count('"engines":') > 2 else -1]
        engines, _ = json.JSONDecoder().raw_decode(last.lstrip())
        found[address] = [max(engine["busy"] for engine in engines.values())]
    return found


TOOLS: Dict[str, Callable[[Bench, List[Json]], Figures]] = {
    "nvidia-smi": nvidia_smi,
    "amd-smi": amd_smi,
    "rocm-smi": rocm_smi,
    "intel_gpu_top": intel_gpu_top,
}


@contextlib.contextmanager
def load(apis: List[str]) -> Iterator[Optional[str]]:
    """Gives the API that makes it, or None."""
    for api in apis:
        with subprocess.Popen(workload(api, "load"), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            try:
                if process.stdout and b"busy\n" in process.stdout:
                    yield api
                    return
            finally:
                process.kill()
    yield None


def compare(bench: Bench, tool: str) -> str:
    if not shutil.which(tool):
        raise Skipped(f"there is no {tool}")

    def top() -> Any:
        return json.loads(bench.run([bench.gpuscope, "top", "--json", "-n", "1", "-d", "1"]))["devices"]

    def ask(devices: List[Json]) -> Dict[str, Dict[str, Optional[float]]]:
        try:
            return {address: dict(zip(TOLERANCES, row)) for address, row in TOOLS[tool](bench, devices).items()}
        except (LookupError, TypeError, ValueError) as error:
            raise Skipped(f"this release of {tool} prints something else: {error!r}") from error

    with load(["cuda", "opencl", "egl"]) as api:
        before = ask(top())
        devices = top()
        after = ask(devices)
    ours, compared = {device["id"]: device for device in devices}, 0
    for address, figures in before.items():
        require(address in ours, f"{tool} has {address}, and top has {sorted(ours)}")
        for key, (amount, share) in TOLERANCES.items():
            readings, mine = [figures.get(key), after.get(address, {}).get(key)], ours[address][key]
            theirs = [reading for reading in readings if reading is not None]
            if theirs == readings:
                slack = amount + share * max(theirs)
                agrees = mine is not None and min(theirs) - slack <= mine <= max(theirs) + slack
                require(agrees, f"{key} of {address} is {mine} in top, and {theirs[0]} then {theirs[1]} in {tool}")
                compared += 1
    if not compared:
        raise Skipped(f"{tool} gives no figures")
    return f"{compared} figures of {', '.join(before)} agree, " + (f"under a load from {api}" if api else "at rest")
