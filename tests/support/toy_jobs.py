"""A job format in a few lines. Each line of a file is `KIND NAME = TEXT`."""

import re
from dataclasses import replace

import stampmill
from stampmill import dialects
from stampmill.dialects.common.dialect import Dialect, FilePattern, JobFormat
from stampmill.dialects.common.sources import read_source
from stampmill.errors import Source
from stampmill.jobs.model import JobFile, JobPart, Paths, Setting

LINE = re.compile(r"(\w+) (\w+) = (.*)")


def load(path, settings):
    source = read_source(path)
    lines = {"var": {}, "setting": {}, "value": {}, "input": {}, "output": {}}
    for number, line in enumerate(map(LINE.fullmatch, source.text.splitlines()), 1):
        lines[line[1]][line[2]] = Source(line[3], source.name, number, line.start(3) + 1)
    settings = replace(settings, vars={name: text.text for name, text in lines["var"].items()} | dict(settings.vars))
    texts = lines["value"] | lines["input"] | lines["output"]
    part = JobPart(
        "toy",
        {name: dialects.parse_in_job(text, "python", settings, name) for name, text in texts.items()},
        stampmill.schedule("2024-03-01", "2024-03-04", cron=lines["setting"]["cron"].text),
        inputs={name: Paths(name) for name in lines["input"]},
        outputs={name: Paths(name) for name in lines["output"]},
        settings={name: Setting(text.text, text.text) for name, text in lines["setting"].items()},
    )
    return JobFile((part,), files=(str(path),))


TOY = Dialect("toy", dialects.named("python").parse, JobFormat(load, "a toy job", (FilePattern("*.toy"),)))
