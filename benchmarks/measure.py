"""Running a command as a whole process, for its time and its peak memory."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float
    output: str
    messages: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def python(*arguments: object) -> Run:
    """Needs Linux or macOS, for the memory."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        messages.seek(0)
        if status:
            raise SystemExit(f"{arguments} failed:\n{messages.read()}")
        return Run(
            seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, output.read(), messages.read()
        )


def whyscan(*arguments: object) -> Run:
    return python("-m", "whyscan", *arguments)


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    if not info.exists():
        return f"{platform.processor()}, {os.cpu_count()} cores"
    facts = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in info.open())}
    sets = [flag for flag in facts.get("flags", "").split() if flag in ("avx2", "avx512f") or "vnni" in flag]
    return f"{facts.get('model name')} (family {facts.get('cpu family')}; {', '.join(sets)}), {os.cpu_count()} cores"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
