"""Coordinators for the tests of `to_airflow`. Each entry of EXAMPLES runs across both of a year's clock changes."""

from xml.sax.saxutils import escape, quoteattr

NEW_YORK = "America/New_York"
DAILY = "${coord:days(1)}"
HOURLY = "${coord:hours(1)}"
MONTHLY = "${coord:months(1)}"
URI = "file:///data/${YEAR}/${MONTH}/${DAY}/${HOUR}${MINUTE}"
HOSTILE = "{{ 7*7 }} {% raw %} {# '''\"\"\" \\ \\n %s\r\nimport os\u2028\u00e9 {"


def event(*instances, every=HOURLY, since="2023-01-01T00:00Z", zone=NEW_YORK, uri=URI, flag=None, kind="in"):
    """An event and its dataset. An instance is an expression, or a pair of them for a range."""
    tags = "".join(
        f"<instance>${{{escape(one)}}}</instance>"
        if isinstance(one, str)
        else f"<start-instance>${{{one[0]}}}</start-instance><end-instance>${{{one[1]}}}</end-instance>"
        for one in instances
    )
    done = "" if flag is None else f"<done-flag>{escape(flag)}</done-flag>"
    dataset = f'frequency="{every}" initial-instance="{since}" timezone="{zone}">'
    return kind, tags, f"{dataset}<uri-template>{escape(uri)}</uri-template>{done}"


def write_coordinator(
    folder,
    frequency=DAILY,
    start="2024-01-01T05:00Z",
    end="2025-01-01T00:00Z",
    zone=NEW_YORK,
    events=None,
    values=None,
    controls="",
    properties="",
    name=None,
    logic="",
):
    folder.mkdir(exist_ok=True)
    datasets, listed = "", {"in": "", "out": ""}
    for number, (key, (kind, tags, dataset)) in enumerate((events or {}).items()):
        datasets += f'<dataset name="d{number}" {dataset}</dataset>'
        listed[kind] += f'<data-{kind} name={quoteattr(key)} dataset="d{number}">{tags}</data-{kind}>'
    settings = "".join(
        f"<property><name>{escape(key)}</name><value>{escape(value, {chr(13): '&#13;'})}</value></property>"
        for key, value in (values or {"time": "${coord:nominalTime()}"}).items()
    )
    (folder / "coordinator.xml").write_text(
        f'<coordinator-app xmlns="uri:oozie:coordinator:0.5" name={quoteattr(name or folder.name)}'
        f' frequency="{frequency}" start="{start}" end="{end}" timezone="{zone}">'
        f"<controls>{controls}</controls><datasets>{datasets}</datasets>"
        f"<input-events>{listed['in']}</input-events>{logic}<output-events>{listed['out']}</output-events>"
        f"<action><workflow><app-path>/app</app-path><configuration>{settings}</configuration></workflow></action>"
        "</coordinator-app>",
        encoding="utf-8",
    )
    (folder / "workflow.xml").write_text(
        '<workflow-app xmlns="uri:oozie:workflow:1.0" name="load"><start to="end"/><end name="end"/></workflow-app>'
    )
    (folder / "job.properties").write_text(f"oozie.coord.application.path=/app\n{properties}")
    return folder


def formatted(pattern, time="coord:nominalTime()"):
    return f'coord:formatTime({time}, "{pattern}")'


_LOCAL = f"coord:dateTzOffset(coord:nominalTime(), '{NEW_YORK}')"
_DAY = formatted("d")
EXAMPLES = {
    "values": {
        "start": "2023-12-25T05:00Z",
        "properties": "lag=2\ndb_password=hunter2",
        "values": {
            "fields": "${"
            + formatted("G yy yyyy YYYY M MMM MMMM d D DDD u E EEEE w ww W F a H k K hh m ss Z X z")
            + "}",
            "local": "${" + formatted("yyyy-MM-dd'T'HH", f"coord:dateOffset({_LOCAL}, -lag, 'MONTH')") + "}",
            "epoch": f"${{coord:epochTime({_LOCAL}, 'true')}}",
            "sums": f"${{({_DAY} - 15) % 4}} ${{{_DAY} / 2}} ${{{_DAY} > 9 && lag == 2}}",
            "choice": f"${{{_DAY} == '1' ? 'first' : concat('day ', {_DAY})}}",
            "unlike": f"${{{_DAY} > 3 ? true : 'a'}} ${{{_DAY} > 3 ? 1 : 'a'}} ${{({_DAY} > 3 ? '1' : '2') + 1}}",
            "replaced": "${replaceAll(coord:nominalTime(), '-', '/')} ${replaceAll(coord:nominalTime(), 'T0', 'x')}",
            "month_start": "${coord:dateOffset(" + formatted("yyyy-MM-'01T00:00Z'") + ", -1, 'DAY')}",
            "url": f"jdbc:mysql://db/shop?password=${{db_password}}&day=${{{_DAY}}}",
        },
    },
    "hostile": {
        "name": 'a"""\nimport os',
        "events": {
            'x"\n{{ 1 }}': event("coord:current(0)", uri="file:///{{ 1 }}/${YEAR}%{{/${DAY}{", flag="{{ 2 }}.sh"),
            "x'\n{{ 1 }}": event("coord:current(-1)"),
        },
        "values": {HOSTILE: HOSTILE + "${coord:nominalTime()}" + HOSTILE, "quoted": f"${{concat('}}}}\\'', {_DAY})}}"},
    },
    "instances": {
        "events": {
            "day": event(("coord:current(-coord:hoursInDay(-1))", "coord:current(-1)")),
            "shifted": event("coord:current(coord:tzOffset() / 60)", "coord:current(-1)", zone="Europe/Berlin"),
            "late": event(("coord:current(-3)", "coord:current(1)"), every=DAILY, since="2024-01-05T09:00Z"),
            "skipped": event(("coord:current(-1)", "coord:current(0)"), every=DAILY, since="2023-01-01T07:30Z"),
            "repeated": event("coord:current(-1)", every=DAILY, since="2023-07-01T05:30Z"),
            "clamped": event("coord:current(-1)", every=MONTHLY, since="2023-01-31T12:00Z"),
            "offset": event(("coord:offset(-1, 'DAY')", "coord:offset(-90, 'MINUTE')"), every="420"),
            "month": event(("coord:endOfMonths(-1)", "coord:current(0)"), every=DAILY, since="2023-01-01T05:00Z"),
            "week": event(("coord:endOfWeeks(-1)", "coord:current(0)"), every=DAILY, since="2023-01-01T05:00Z"),
            "since": event(
                ("coord:absolute('2023-12-01T05:00Z')", "coord:current(0)"), every=MONTHLY, since="2023-01-01T05:00Z"
            ),
            "mixed": event(
                "coord:currentRange(-2, -1)",
                "'2020-01-01T00:00Z'",
                "coord:current(0)",
                every=DAILY,
                since="2024-01-05T09:00Z",
            ),
            "chosen": event(f"{_DAY} == 1 ? coord:current(-3) : coord:current(-1)"),
            "unpadded": event("coord:current(0)", uri='file:///m=${"$"}{MONTH + 0}'),
            "table": event("coord:current(0)", uri="hcat://h:1/shop/sales/y=${YEAR};d=${MONTH}${DAY}", kind="out"),
        },
        "values": {
            "day": "${coord:dataIn('day')}",
            "table": "${coord:databaseOut('table')}.${coord:tableOut('table')} ${coord:dataOutPartitions('table')}",
            "key": "${coord:dataOutPartitionValue('table', 'd')}",
        },
    },
    "elapsed": {"frequency": "1000"},
    "weekly": {"frequency": "${coord:endOfWeeks(1)}"},
    "quarterly": {"frequency": "${coord:months(3)}", "start": "2023-01-31T05:00Z"},
    "thirtieth": {"frequency": MONTHLY, "start": "2024-01-30T06:00Z"},
    "second_day": {"frequency": "${coord:days(2)}"},
    "skipped_time": {
        "start": "2024-01-01T07:30Z",
        "events": {"a": event(("coord:current(-1)", "coord:current(0)"), every=DAILY, since="2023-01-01T07:30Z")},
    },
    "either_day": {
        "frequency": "0 6 1,15 * 2",
        "events": {"a": event("coord:current(coord:tzOffset() / 60)", zone="UTC")},
    },
    "last_friday": {"frequency": "30 22-1 ? * 6L"},
    "third_monday": {"frequency": "0 0 ? * 2#3"},
    "nearest_weekday": {"frequency": "0 0 15W * ?"},
    "last_weekday": {"frequency": "0 0 LW * ?"},
    "eastern_server": {
        "frequency": "0 1 * * 2-6",
        "start": "2024-01-01T00:00+0800",
        "end": "2025-01-01T00:00+0800",
        "events": {"day": event("coord:current(0)", since="2023-01-01T00:00+0800")},
        "values": {"time": "${coord:nominalTime()} ${coord:epochTime(coord:nominalTime(), 'false')}"},
    },
}
