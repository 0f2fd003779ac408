import pickle

import pytest

import stampmill

BERLIN = "Europe/Berlin"
DAILY = {"frequency": "${coord:days(1)}"}
HCAT = {"uri": "hcat://a:1,hcat://b:2/${db}/t/d=${DAY};h=${HOUR}"}


def call(text):
    return f"${{coord:{text}}}"


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"frequency": "1440", "end": "2024-04-01T00:00Z"}, ["03-30 01:30", "03-31 01:30"]),
        ({"frequency": call("days(1)")}, ["03-30 01:30", "03-31 00:30", "04-01 00:30"]),
        ({"frequency": call("days(1) * 2")}, ["03-30 01:30", "04-01 00:30"]),
        ({"frequency": "${true ? coord:days(2) : coord:hours(2)}"}, ["03-30 01:30", "04-01 00:30"]),
        ({"frequency": call("endOfDays(2)")}, ["03-30 23:00", "04-01 22:00"]),
        ({"frequency": call("endOfWeeks(1)"), "end": "2024-04-09T00:00Z"}, ["03-30 23:00", "04-06 22:00"]),
        ({"frequency": call("endOfMonths(1)"), "end": "2024-03-30T24:00Z"}, []),
        ({"frequency": "15 4 ? * 1,2"}, ["03-31 04:15", "04-01 04:15"]),
    ],
)
def test_nominal_times(app, attributes, expected):
    defaults = {"start": "2024-03-30T01:30Z", "end": "2024-04-02T00:00Z", "timezone": BERLIN}
    assert app.coordinator({"a": "1"}, **defaults | attributes).times() == expected


def test_a_window_of_a_job_that_ends_in_the_year_3000(app):
    job = app.with_input([call("current(-1)")], frequency="1", end="3000-01-01T00:00Z").load()
    assert job.plan("2999-12-31T23:58Z")["in.i"].to_pylist() == ["12-31T22"] * 2


def test_a_naive_end_of_a_window_is_utc_whatever_the_coordinators_zone(app):
    job = app.coordinator({"h": "${HOUR}"}, end="2024-03-03T00:00Z", timezone="Asia/Tokyo").load()
    assert pickle.loads(pickle.dumps(job)).plan("2024-03-02", "2024-03-02T02:00")["h"].to_pylist() == ["00", "01"]


def test_a_server_in_another_zone(app):
    times = {"start": "2024-03-01T00:00+0800", "end": "2024-03-02T00:00+0800", "frequency": "0 2 * * *"}
    conf = {"t": call("dateOffset(coord:nominalTime(), 1, 'DAY')")}
    [run] = app.with_input([call("current(0)")], conf, {"initial": "2024-01-01T00:00+0800"}, **times).runs()
    assert (f"{run['at']:%d %H}", run["t"], run["in.i"]) == ("29 18", "2024-03-02T02:00+0800", "03-01T02")


@pytest.mark.parametrize(
    ("instances", "dataset", "expected"),
    [
        ([call("current(1)"), call("current(-1)"), call("current(1)")], {}, "03-01T01,02-29T23,03-01T01"),
        ([call("current(-2)"), call("current(0)")], {"initial": "2024-02-29T23:00Z"}, "03-01T00"),
        ([call("current(5)")], {"initial": "2024-03-01T01:00Z"}, ""),
        ((call("current(-9)"), call("current(0)")), {"initial": "2024-02-29T23:00Z"}, "03-01T00,02-29T23"),
        ([call("currentRange(-1, 0)"), "2020-05-05T05:00Z"], {}, "03-01T00,02-29T23,05-05T05"),
        ([call("offset(-90, 'MINUTE')")], {}, "02-29T22"),
        ((call("offset(-150, 'MINUTE')"), call("offset(-1, 'MINUTE')")), {}, "02-29T23,02-29T22"),
        ((call("offset(-1, 'DAY')"), call("offset(-23, 'HOUR')")), {}, "02-29T01,02-29T00"),
        ((call("absolute('2024-02-29T00:00Z')"), call("current(0)")), DAILY, "03-01T00,02-29T00"),
        ([call("absoluteRange('2024-02-29T00:00Z', 0)")], DAILY, "03-01T00,02-29T00"),
        ((call("endOfWeeks(-1)"), call("current(-4)")), DAILY, "02-26T00,02-25T00"),
        ((call("endOfMonths(-1)"), call("current(1)")), DAILY, "03-02T00,03-01T00"),
        ([call("current(coord:tzOffset() / 60)")], {"zone": "Asia/Kolkata"}, "03-01T05"),
        ([call("current(-coord:daysInMonth(-1))")], DAILY, "02-01T00"),
        ([call("current(0)")], {"frequency": call("endOfDays(1)"), "zone": BERLIN}, "02-29T23"),
        (
            (call("current(0)"), call("current(2)")),
            {"frequency": call("months(1)"), "initial": "2024-01-31T00:00Z"},
            "04-30T00,03-31T00,02-29T00",
        ),
        (("${DAY == 1 ? coord:current(-1) : coord:current(0)}", call("current(0)")), {}, "03-01T00,02-29T23"),
        ([call("dateOffset(coord:current(0), 2, 'DAY')")], {}, "03-03T00"),
        ([call("current(0)")], {"uri": '${"$"}{MONTH + 0}/${DAY + 0}/${YEAR}'}, "3/1/2024"),
        ([call("current(0)")], {"initial": call("dateOffset('2024-03-01T00:00Z', -90, 'MINUTE')")}, "02-29T23"),
    ],
)
def test_instances(app, instances, dataset, expected):
    [run] = app.with_input(instances, {"x": call("dataIn('i')")}, dataset).runs()
    assert (run["x"], run["in.i"]) == (expected, expected)


def test_hours_in_day_follow_the_clocks(app):
    app.with_input(
        (call("current(1)"), call("current(coord:hoursInDay(0))")),
        dataset={"zone": BERLIN},
        frequency="1440",
        start="2024-10-26T12:00Z",
        end="2024-10-29T00:00Z",
    )
    assert [uris.count(",") + 1 for uris in app.column("in.i")] == [24, 25, 24]


@pytest.mark.parametrize(
    ("instances", "dataset", "words"),
    [
        ((call("current(1)"), call("current(0)")), {}, "start-instance is after end-instance"),
        ((call("offset(1, 'DAY')"), call("offset(2, 'HOUR')")), {}, "start-instance is after end-instance"),
        ((call("offset(0, 'DAY')"), call("current(0)")), {}, "cannot run from offset to current"),
        ((call("latest(-1)"), call("current(0)")), {}, "the same function"),
        (("2024-01-01T00:00Z", call("current(0)")), {}, "coord:absolute"),
        ((call("absolute('2024-02-01T00:30Z')"), call("current(0)")), {}, "is not an instance"),
        ((call("absolute('2023-02-01T00:00Z')"), call("current(0)")), {}, "before the dataset's first"),
        ((call("current(-2000000)"), call("current(2000000)")), {}, "limit of 1,000,000 instances"),
        ([call("latest(1)")], {}, "0 or less"),
        (["yesterday"], {}, "not a time"),
        ([call("current(0)")], {"name": "dd"}, "did you mean 'dd'"),
        ([call("current(0)")], {"frequency": "0 * * * *"}, "must be a whole number"),
        ([call("current(0)")], {"initial": "1969-12-31T00:00Z"}, "before 1970"),
        ([call("current(0)")], {"uri": '${"$"}{root}'}, "'root' is not defined"),
    ],
)
def test_faults(app, instances, dataset, words):
    message = app.with_input(instances, dataset=dataset).error()
    assert words in message
    assert "coordinator.xml, line" in message


def test_latest_stays_as_written(app):
    app.with_input([call("current(0)"), call("latest(0)")], {"x": "<${trim(coord:dataIn('i'))}> ${DAY}"})
    [run] = app.runs()
    assert (run["x"], run["in.i"]) == ("<${trim(coord:dataIn('i'))}> 01", "03-01T00,${coord:latest(0)}")
    assert app.load().left_as_written == ("${trim(coord:dataIn('i'))}", "${coord:latest(0)}")


def test_records_fill_a_template_but_are_not_evaluated(app):
    app.with_input(
        (call("current(-n)"), call("current(0)")), dataset={"uri": "${path}"}, properties="path=/${r}/${HOUR}"
    )
    job = app.load(trusted=["r"])
    assert job.render({"n": 1, "r": "${DAY}"}, at="2024-03-01")["in.i"] == "/${DAY}/00,/${DAY}/23"
    with pytest.raises(stampmill.Error, match="could change the path"):
        app.load().render({"n": 1, "r": ".."}, at="2024-01-01")


@pytest.mark.parametrize("from_record", [False, True])
def test_hcatalog(app, from_record):
    expected = {
        "databaseIn('i')": "shop",
        "tableIn('i')": "t",
        "dataInPartitionFilter('i', 'pig')": "(d=='01' AND h=='00') OR (d=='29' AND h=='23')",
        "dataInPartitionFilter('i', 'hive')": "(d='01' AND h='00') OR (d='29' AND h='23')",
        "dataInPartitionMin('i', 'h')": "00",
        "dataInPartitionMax('i', 'd')": "29",
    }
    app.with_input((call("current(-1)"), call("current(0)")), {f"c{n}": call(f) for n, f in enumerate(expected)}, HCAT)
    job = app.load(escape="none", vars={} if from_record else {"db": "shop"})
    assert list(job.render({"db": "shop"} if from_record else None, "2024-03-01").values())[:-1] == [*expected.values()]


def test_partitions_of_one_instance(app):
    conf = {"x": call("dataInPartitions('i', 'hive-export')")}
    assert app.with_input([call("current(0)")], conf, HCAT).column("x", vars={"db": "a"}) == ["d='01',h='00'"]
    assert "one instance only" in app.with_input([call("currentRange(0, 1)")], conf, HCAT).error(vars={"db": "a"})
    assert "not of the form hcat" in app.with_input([call("current(0)")], conf).error()


def test_outputs(app):
    events = f'<data-out name="o" dataset="d"><instance>{call("current(0)")}</instance></data-out>'
    body = f"<datasets>{app.dataset(**HCAT)}</datasets><output-events>{events}</output-events>"
    conf = {"x": " ".join(map(call, ["dataOutPartitions('o')", "dataOutPartitionValue('o', 'd')", "tableOut('o')"]))}
    assert app.coordinator(conf, body, "db=a").column("x") == ["'d=01,h=00' 01 t"]
    assert "unknown input event 'o'" in app.coordinator({"x": call("dataIn('o')")}, body, "db=a").error()


def including(app, own=""):
    events = f'<data-in name="i" dataset="d"><instance>{call("current(0)")}</instance></data-in>'
    datasets = f"<datasets><include>hdfs://nn/lib/a.xml</include>{own}</datasets>"
    return app.coordinator(body=f"{datasets}<input-events>{events}</input-events>")


def test_includes_nest_and_the_coordinators_own_dataset_wins(app):
    app.write("lib/a.xml", "<datasets><include>/apps/demo/b.xml</include></datasets>")
    app.write("b.xml", f"<datasets>{app.dataset(uri='included')}</datasets>")
    assert including(app).column("in.i") == ["included"]
    assert including(app, app.dataset(uri="own")).column("in.i") == ["own"]


def test_faults_of_includes(app):
    assert "matches the end of 'hdfs://nn/lib/a.xml'" in including(app).error()
    app.write("lib/a.xml", "<datasets><include>/lib/a.xml</include></datasets>")
    assert "includes itself" in app.error()
    app.write("lib/a.xml", f"<datasets>{app.dataset() * 2}</datasets>")
    assert "included twice" in app.error()


@pytest.mark.parametrize(("depth", "copies", "words"), [(40, 1, "includes nest deeper"), (25, 2, "2,000,000 steps")])
def test_limits_of_includes(app, depth, copies, words):
    for level in range(depth):
        includes = f"<include>{level + 1}.xml</include>" * copies * (level < depth - 1)
        app.write(f"{level or 'lib/a'}.xml", f"<datasets>{includes}</datasets>")
    assert words in including(app).error()


def test_date_work_and_instances_need_no_call(app):
    day = call("formatTime(coord:dateOffset(coord:dateTzOffset(coord:nominalTime(), 'PST'), -1, 'DAY'), 'yyyyMMdd')")
    conf = {"day": day, "x": call("dataIn('i')"), "f": call("dataInPartitionFilter('i', 'pig')")}
    ends = (call("current(-coord:hoursInDay(0) / 2)"), call("current(0)"))
    program = app.with_input(ends, conf, HCAT | DAILY | {"zone": BERLIN}, properties="db=a").load().explain()
    assert "join_range" in program
    assert "call" not in program.split()
