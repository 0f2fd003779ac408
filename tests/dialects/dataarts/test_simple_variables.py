import pickle

import pytest
from fuzz import oversized, strain

import stampmill
from stampmill import TemplateError

AT = "2024-03-01T00:10:30+01:00"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${yyyymmdd} ${yyyy/mm/dd} ${dd.mm.yy} ${yyyy_mm}", "20240229 2024/02/29 29.02.24 2024_02"),
        ("${yyyymmdd+1} ${yyyy-mm-dd-7*2} ${yyyymm-1} ${mm+11} ${yy-1} ${dd-0}", "20240301 2024-02-15 202401 01 23 29"),
        ("$[yyyy-mm-dd hh24:mi:ss] $[hh]", "2024-03-01 00:10:30 12"),
        ("$[yyyymm-1] $[dd+7*2] $[ddhh24-1/24] $[ddhh24mi+1-2/24+5/24/60]", "202402 15 2923 012215"),
        ("$[add_months(yyyymmdd, -1)] $[add_months(yyyy,12*2)]", "20240201 2026"),
        ('#{${dd} + 1} #{"$[mm]" + 1} #{"$"}[yyyy] #{"$"}{yyyy}', "30 031 $[yyyy] ${yyyy}"),
        ("$[0] $[i+1] $[ddl] $[mm -1] ${mm-1/24} $job_id $job_id2 $bizdate",) * 2,
    ],
)
def test_texts(compile, text, expected):
    template = compile(text, "dataarts")
    assert template.render(at=AT) == pickle.loads(pickle.dumps(template)).render(at=AT) == expected
    assert "call" not in template.explain(AT)


def test_days_keep_the_clock_and_hours_are_elapsed(text_of):
    assert text_of("${dd} $[ddhh24-1] $[ddhh24-24/24]", at="2024-04-01T00:30+02:00") == "31 3100 3023"


def test_the_ids(text_of):
    assert text_of("$job_id/$instance_id.log", {"Job.id": "4", "Job.instanceId": "7"}) == "4/7.log"


def test_a_parameter_wins_except_in_its_own_value(compile):
    variables = {"mm": "x", "dd": "<${dd}>", "yyyy/mm": "y", "yyyyMMdd": "z", "hour": "$[hh24-1/24]"}
    template = compile("${mm} ${dd} ${yyyy/mm} ${yyyyMMdd} $[mm] ${hour}", "dataarts", vars=variables)
    assert template.render(at=AT) == "x <29> y z 03 23"


def test_a_column_clashes_unless_it_is_per_record(compile):
    with pytest.raises(TemplateError, match="per_record"):
        compile("${v}", "dataarts", vars={"v": "${mm}"}).render({"mm": "x"}, AT)
    template = compile("${mm}", "dataarts", per_record=["mm"])
    assert (template.render({"mm": "x"}, AT), template.render(at=AT)) == ("x", "02")


@pytest.mark.parametrize(
    ("text", "words", "underlined"),
    [
        ("${yyyyMMdd}", "in lower case", "${yyyyMMdd}"),
        ("${yyyymmddhh24miss}", "for a time of day", "${yyyymmddhh24miss}"),
        ("${yyyymmdd-1/24}", "for a time of day", "${yyyymmdd-1/24}"),
        ("${yyyymmdd-1.5}", "one whole step", "${yyyymmdd-1.5}"),
        ("${yyyymmdd+1+1}", "one whole step", "${yyyymmdd+1+1}"),
        ("${yyyymmdd-${n}}", "cannot hold", "${yyyymmdd-$"),
        ("$[yyyymmdd-${n}]", "cannot hold", "$[yyyymmdd-${n}]"),
        ("$[yyyyMMdd]", "mm is the month", "MM"),
        ("$[HH]", "hh24", "HH"),
        ("$[yyyymm01]", "cannot stand", "0"),
        ("$[yyyy-mm-01]", "text such as -01 goes after", "-01"),
        ("$[yyyymmdd -1]", "no space", "yyyymmdd "),
        ("$[dd-1-1/7]", "not supported", "-1/7"),
        ("$[dd-9999999999]", "longer than", "-9999999999"),
        ("$[add_months(yyyymm,1)-1]", "nothing may follow", "$[add_months(yyyymm,1)-1]"),
        ("$[yyyymmdd-1\n]", "never closed", "$[yyyymmdd-1"),
    ],
)
def test_errors_underline_the_fault(compile, text, words, underlined):
    with pytest.raises(TemplateError, match=words) as caught:
        compile(text, "dataarts", vars={"n": 1}).render(at=AT)
    assert caught.value.span.text == underlined


def test_no_error_quotes_a_secret(compile):
    with pytest.raises(TemplateError, match="withheld"):
        compile("${password}", "dataarts", vars={"password": "$[yyyyzzz]"})


@pytest.mark.parametrize(
    ("text", "rule", "fix"),
    [
        ("$[yyyy-1]", "simple-variable", "$[add_months(yyyy,-12)]"),
        ("$[mm-1]", "simple-variable", "$[add_months(mm,-1)]"),
        ("$bizdate", "simple-variable", "${yyyymmdd}"),
        ("$cyctime", "simple-variable", "$[yyyymmddhh24miss]"),
        ("$job_id", "simple-variable", "Job.id"),
        ("$[yyyymmddhhmiss]", "twelve-hour", "yyyymmddhh24miss"),
        ("$[hh24:mm]", "month-for-minute", "hh24:mi"),
    ],
)
def test_findings(compile, text, rule, fix):
    [finding] = compile(text, "dataarts").check()
    assert (finding.rule, fix in finding.mend) == (rule, True), finding


def test_sound_templates_have_no_finding(compile):
    assert compile("$[yyyy-1]/$[mm-1]/$[dd-1] ${yyyymm-1} $job_id", "dataarts", vars={"Job.id": 1}).check() == []
    assert compile("$job_id", "dataarts").check({"Job.id": ["1"]}) == []


def test_a_plan(tmp_path, engine):
    parameters = [("day", "${yyyymmdd-1}"), ("yyyymm", "${yyyymm}")]
    strain.write(oversized.dataarts_job(parameters, ["select '${day}', ${yyyymm}, $[hh24], $job_id"]).files, tmp_path)
    job = stampmill.load_job(tmp_path / "j.job", tz="UTC", engine=engine)
    plan = job.with_schedule(stampmill.schedule("2024-03-01", "2024-03-03", every="1d")).plan()
    assert plan["n0.script"].to_pylist() == [
        "select '20240228', 202402, 00, $job_id",
        "select '20240229', 202403, 00, $job_id",
    ]
    assert [finding.rule for finding in job.check()] == ["simple-variable"]
