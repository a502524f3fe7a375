"""The checks that record other people's CUDA programs, where they are installed."""

# ruff: noqa: FA100 (Python 3.6 has no such import)

import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import Dict, List

from harness import Bench, Skipped, require

# How many kernels each launches, by its source.
SAMPLES = {"vectorAdd": 1, "matrixMul": 301}
TORCH = """
import torch
assert torch.version.cuda and torch.cuda.is_available(), "PyTorch has no CUDA device"
x = torch.zeros(1 << 20, device="cuda")
for _ in range(100):
    x.add_(1)
assert x[0].item() == 100
"""
TOPOLOGY = '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n[ molecules ]\n'
SETTINGS = "nsteps=100\ndt=0.001\ncoulombtype=PME\nrcoulomb=0.9\nrvdw=0.9\n"


def kernels_of(bench: Bench, command: List[str]) -> Dict[str, int]:
    """Returns the report's kernels, having seen that no launch lacks one and that each has its times."""
    bench.untraced(command)
    _, report = bench.traced(command)
    calls, work = bench.events()
    launches = {key for key, call in calls.items() if "LaunchKernel" in call["name"] and not call["failed"]}
    lacking = launches - {it["call"] for it in work}
    require(launches and not lacking, f"of {len(launches)} launches, {len(lacking)} have no kernel")
    require(all(it["timing"] == "device" for it in work), "some work has no times from the device")
    return {kernel["name"]: kernel["count"] for kernel in report["kernels"]}


def summary(kernels: Dict[str, int]) -> str:
    mangled = sum(name.startswith("_Z") for name in kernels)
    return f"{sum(kernels.values())} launches of {len(kernels)} kernels, of which {mangled} are still mangled"


def sample(bench: Bench, name: str) -> str:
    folders = filter(None, [os.environ.get("CUDA_SAMPLES"), "/usr/local/cuda/extras/demo_suite"])
    found = (path for folder in folders for path in Path(folder).resolve().glob(f"**/{name}"))
    program = next((path for path in found if path.is_file() and os.access(str(path), os.X_OK)), None)
    if not program:
        raise Skipped("it was not found; CUDA_SAMPLES names a folder with a build of NVIDIA's cuda-samples")
    kernels = kernels_of(bench, [str(program)])
    require(sum(kernels.values()) == SAMPLES[name], f"it launches {SAMPLES[name]} kernels, not {kernels}")
    return summary(kernels)


def pytorch(bench: Bench) -> str:
    bench.untraced([sys.executable, "-c", "import importlib.util as it; it.find_spec('torch') or exit('no PyTorch')"])
    kernels = kernels_of(bench, [sys.executable, "-c", TORCH])
    require(100 in kernels.values(), f"one kernel ran 100 times, and the recording has {kernels}")
    return summary(kernels)


def gromacs(bench: Bench) -> str:
    if not shutil.which("gmx") or not re.search(r"GPU support:\s+CUDA", bench.untraced(["gmx", "--version"])):
        raise Skipped("there is no gmx that was built for CUDA")
    (bench.folder / "topol.top").write_text(TOPOLOGY)
    (bench.folder / "water.mdp").write_text(SETTINGS)
    bench.untraced(shlex.split("gmx solvate -cs spc216 -box 2.5 -o water.gro -p topol.top"))
    bench.untraced(shlex.split("gmx grompp -f water.mdp -c water.gro -p topol.top -o water.tpr -maxwarn 2"))
    kernels = kernels_of(bench, shlex.split("gmx mdrun -s water.tpr -nb gpu -ntmpi 1 -ntomp 1 -deffnm run"))
    forces = sum(count for name, count in kernels.items() if re.search("nbnx._kernel_Elec", name))
    require(forces >= 101, f"101 steps each compute forces, and the recording has {kernels}")
    return summary(kernels)
