"""The body of a Python f-string."""

from stampmill.dialects.common.dialect import Dialect, DialectOption, Evidence, FilePattern, JobFormat, Mark, deferred
from stampmill.time.patterns import STRFTIME

_NAME = r"[^\W\d]\w*+"
_SPEC = r"(?:[^{}]?[<>=^])?[-+]?z?#?\d*+[,_]?(?:\.\d++)?[bcdeEfFgGnosxX%]?\}|[^{}%\n]*+%[-:]?[A-Za-z]|[<>^.0]?\{\w"
_MARKS = (
    Mark(r"(?<![$#@])\{", Evidence.WEAK, search=deferred(__name__, "detection", "find_placeholders")),
    Mark(
        r"(?<![{$#])\{(?:0\}|\d?:(?=[^}])(?:" + _SPEC + r"))|(?<=[/_=])\{\}|\{\}(?=[/_]|\.\w)|%\(\w++\)[-0-9.]*+[sdf]",
        Evidence.LOOKALIKE,
        fix="write a name in braces, as in {region} or {at:%Y-%m-%d}",
    ),
    Mark(
        rf"(?<=\w[/=_])\{{(?!print|next|exit){_NAME}(?: {_NAME})++\}}",
        Evidence.LOOKALIKE,
        fix="write a name without spaces, as in {order_id}",
    ),
    Mark(
        rf"(?<![{{$#@])(?<!\\[pPN])(?:\{{\{{)*+\{{{_NAME}(?=[^{{}}]*+\Z)|\A[^{{}}]*+(?<=\w)\}}",
        Evidence.LOOKALIKE,
        fix="put a brace on both sides of the name, as in {region}",
    ),
    Mark(
        rf"(?<![{{$#@])\{{{_NAME}(?:\.{_NAME})*+(?:\([^(){{}}\n]*+|\[[^][{{}}\n]*+| *+[-+*/%.] *+)\}}",
        Evidence.LOOKALIKE,
        fix="finish the expression, as in {region.lower()}",
    ),
)

DIALECT = Dialect(
    "python",
    deferred(__name__, "template", "parse"),
    JobFormat(
        deferred(__name__, "job", "load"),
        "a stampmill.toml",
        (FilePattern("stampmill.toml"), FilePattern("*.stampmill.toml")),
        suffixes=(".toml",),
        in_folder=("stampmill.toml",),
    ),
    marks=_MARKS,
    options=(DialectOption("env", ("job",), "text", "The environment of a stampmill.toml.", "NAME", locates_job=True),),
    pattern_syntax=STRFTIME,
    date_form="{at:PATTERN}",
)
