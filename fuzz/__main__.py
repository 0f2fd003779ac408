"""`make fuzz`: `scripts/sanitized.sh -m fuzz SECONDS JOBS [TARGET...]`.

Each target's corpus, log and findings go to build/fuzz/. `fuzz.targets.run(TARGET, the bytes)` replays a finding.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import atheris

from fuzz.seeds import SEEDS, WORDS

_RESULTS = Path("build/fuzz").resolve()
_LIBFUZZER = _RESULTS / "libfuzzer.so"
# An input at a limit takes up to 5 seconds unwatched, and here runs on two engines, instrumented and sanitized.
_HANG_SECONDS = 300
_MOST_MEBIBYTES = 4096
_LONGEST_INPUT = {"files": 6000}


def _prepared(name):
    folder = _RESULTS / name
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
    (folder / "words").write_text("".join('"\\x' + word.hex(" ").replace(" ", "\\x") + '"\n' for word in WORDS[name]))
    return folder


def _link_libfuzzer():
    """gcc's ASan has stubs of libFuzzer's hooks, which would swallow all coverage unless libFuzzer is loaded first."""
    archive = next(Path(atheris.path()).glob("libclang_rt.fuzzer_no_main*.a"))
    _RESULTS.mkdir(parents=True, exist_ok=True)
    whole = ["-Wl,--whole-archive", archive, "-Wl,--no-whole-archive"]
    subprocess.run(["g++", "-shared", "-pthread", *whole, "-o", _LIBFUZZER], check=True)


def _environment(scratch):
    return os.environ | {
        "TMPDIR": scratch,
        "LD_PRELOAD": f"{_LIBFUZZER} {os.environ['LD_PRELOAD']}",
        "ASAN_OPTIONS": f"{os.environ['ASAN_OPTIONS']}:verify_asan_link_order=0:malloc_context_size=4",
    }


def _is_clean(seconds, name):
    folder = _prepared(name)
    options = {
        "max_total_time": seconds,
        "max_len": _LONGEST_INPUT.get(name, 1000),
        "len_control": 0,  # at a few hundred inputs a second, they would never outgrow the seeds
        "timeout": _HANG_SECONDS,
        "rss_limit_mb": _MOST_MEBIBYTES,
        "dict": folder / "words",
        "artifact_prefix": f"{folder}/",
        "print_final_stats": 1,
    }
    command = [sys.executable, "-m", "fuzz.one", name, folder / "corpus", *(f"-{k}={v}" for k, v in options.items())]
    # libFuzzer ends its process without Python's clean-up, so the scratch files are removed from here.
    with tempfile.TemporaryDirectory() as scratch, (folder / "log").open("wb") as log:
        status = subprocess.call(command, stdout=log, stderr=log, env=_environment(scratch))
    output = (folder / "log").read_text(errors="replace")
    done = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", output)
    if status or not done:
        print(f"{name}: FAILED; the end of {folder / 'log'}:", *output.splitlines()[-40:], sep="\n", flush=True)
        return False
    print(f"{name}: no finding in {int(done[1]):,} inputs, which took {int(done[2]):,} branches", flush=True)
    return True


def main(seconds, jobs, *names):
    _link_libfuzzer()
    with ThreadPoolExecutor(int(jobs)) as pool:
        return not all(list(pool.map(partial(_is_clean, int(seconds)), names or SEEDS)))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
