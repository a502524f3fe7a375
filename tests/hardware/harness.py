"""Running programs with and without gpuscope. A check returns what it found, or raises `Failed` or `Skipped`."""

# ruff: noqa: FA100 (Python 3.6 has no such import)

import json
import subprocess
import sys
from pathlib import Path
from typing import Any, Dict, List, Tuple, Type

Json = Dict[str, Any]

PATIENCE_SECONDS = 300
# These say nothing against a recording.
HARMLESS_NOTES = {"stalled", "unnamed_code"}


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Failed(complaint)


def workload(api: str, case: str) -> List[str]:
    return [sys.executable, "-B", str(Path(__file__).resolve().with_name(f"run_{api}.py")), case]


class Bench:
    """A binary, and a folder to run it in."""

    def __init__(self, gpuscope: str, folder: str) -> None:
        self.gpuscope, self.folder = gpuscope, Path(folder)

    def run(self, command: List[str], otherwise: Type[Exception] = Failed) -> str:
        """Returns its output."""
        try:
            done = subprocess.run(  # noqa: UP022, RUF100 (Python 3.6 has no capture_output)
                command,
                cwd=str(self.folder),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                timeout=PATIENCE_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise otherwise(str(error)) from error
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines()
            raise otherwise(" ".join(said[-3:]) or f"{Path(command[0]).name} ended with status {done.returncode}")
        return done.stdout.decode(errors="replace")

    def untraced(self, command: List[str]) -> str:
        """What does not run without gpuscope says nothing about it."""
        return self.run(command, otherwise=Skipped)

    def traced(self, command: List[str]) -> Tuple[str, Json]:
        """Returns the program's output, and the report."""
        output = self.run([self.gpuscope, "record", "--force", "-o", "run.scope", "--"] + command)
        report = json.loads(self.run([self.gpuscope, "report", "--json", "run.scope"]))
        notes = [note["message"] for note in report["notes"] if note["kind"] not in HARMLESS_NOTES]
        for note in notes:
            if "no libcupti was found" in note or "unified memory's traffic" in note:
                raise Skipped(note)
        require(not notes, " ".join(notes))
        require(report["complete"] and not report["lost_events"], "the recording is not whole")
        return output, report

    def events(self) -> Tuple[Dict[int, Json], List[Json]]:
        """The latest recording's calls by id, and its work."""
        lines = [json.loads(line) for line in self.run([self.gpuscope, "dump", "--json", "run.scope"]).splitlines()]
        calls = {line["id"]: line for line in lines if line["type"] == "call"}
        return calls, [line for line in lines if line["type"] == "work"]


def last_json(output: str) -> Any:
    """Drivers print things too."""
    return json.loads([line for line in output.splitlines() if line.startswith("{")][-1])
