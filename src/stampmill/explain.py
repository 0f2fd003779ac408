"""A template or a job, described."""

from stampmill.compiler.schema import TEXT, Kind, Schema
from stampmill.expander import Expander
from stampmill.ops.values import Type
from stampmill.time.zones import UTC


def explain(expander: Expander) -> str:
    schema = Schema(tuple((name, TEXT) for name in expander.variables), Kind(Type.INSTANT, zone=UTC))
    lines = [f"engine: {expander.engine}", f"columns: {', '.join(expander.variables) or 'none'}"]
    for output in expander.outputs:
        for origin in output.parsed.origins:
            overrode = f", which overrode {', '.join(origin.overrode)}" if origin.overrode else ""
            lines.append(f"{origin.name} = {origin.value!r} from {origin.source}{overrode}")
        lines += output.parsed.trace
    return "\n".join(lines + expander.prepared(schema).program.listing())
