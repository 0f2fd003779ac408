"""Measures the command line on oversized input: `python -m fuzz.strain [past|growth] [WORD...]`.

`past` fails unless each refusal is a clean one that comes within the promised time and memory. `growth` prints the
cost of an accepted input beside that of a tenth of it. Times are CPU times, so a busy machine does not add to them.
"""

import os
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fuzz.oversized import CASES, MIB, Command

SECONDS, ADDRESS_SPACE = 5, 1 << 30


class Cost(NamedTuple):
    status: int
    seconds: float
    mebibytes: int
    message: str

    def __str__(self):
        return f"{self.seconds:5.2f} s {self.mebibytes:4} MiB  {self.message[:100]}"


def write(files, folder):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def _cap(seconds):
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def measured(command: Command, most_seconds: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        write(command.files, Path(folder))
        arguments = [sys.executable, "-m", "stampmill", *command.arguments]
        with subprocess.Popen(
            arguments,
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=partial(_cap, most_seconds),
        ) as process:
            message = process.stderr.read().partition("\n")[0]
            _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime
    return Cost(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss * 1024 // MIB, message)


def _refusals(name, case):
    for size in case.past:
        cost = measured(case.make(size), SECONDS + 1)
        is_refused = cost.status in (1, 2) and any(word in cost.message for word in ("limit", "never fires"))
        yield is_refused and cost.seconds < SECONDS, f"{name:32}{size:>14,} {cost}"


def _growth(name, case):
    for size in (case.within // 10, case.within) if case.within else ():
        cost = measured(case.make(size), 10 * SECONDS)
        yield cost.status == 0, f"{name:32}{size:>14,} {cost}"


def main(mode="past", *words):
    failures = 0
    for name, case in CASES.items():
        if not words or any(word in name for word in words):
            for is_good, line in {"past": _refusals, "growth": _growth}[mode](name, case):
                print("ok  " if is_good else "FAIL", line, flush=True)
                failures += not is_good
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
