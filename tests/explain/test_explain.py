import re

import stampmill

AT = "2024-03-11T00:30"


def test_a_record_gives_the_values_that_depend_on_it(compile):
    assert "means: the record's 'id'\n    gives: 7\n" in compile("/{id}").explain(AT, {"id": 7})


def test_the_word_call_is_kept_for_the_op(compile):
    script = compile("MACRO #m PARAMS (#a) BEGIN MAP #a; END;\n#m (hr.emp)\n", "goldengate").explain()
    assert "macro #m at line 2, column 1\n    #a = hr.emp\n    gives MAP hr.emp;" in script
    assert not re.search(r"\bcall\b", script)
    assert "a call to Python for" in compile("#{StringUtil.reverse(s)}", "dataarts").explain(ops=False)


def test_what_a_variable_overrode(compile):
    explained = compile("SET Db = 'a'; USE @Db", "tpt", command_line="db = 'b'").explain()
    assert re.search(r"db = 'b'\n    from the command line.*which overrode SET at line 1", explained)


def test_a_job_shows_its_schedule_and_each_template(compile):
    job = stampmill.Job(
        {"a": compile("x"), "b": compile("y")}, stampmill.schedule("2024-01-01", "2024-02-01", every="1d")
    )
    explained = job.explain()
    assert "Schedule: every=1d from 2024-01-01T00:00:00 before 2024-02-01T00:00:00" in explained
    assert "Template 'b'\n  The whole text: y" in explained
