"""`stampmill to-airflow`."""

from coordinators import event, write_coordinator


def test_it_writes_the_file_and_says_what_was_compared(command, tmp_path):
    job = write_coordinator(tmp_path / "daily", events={"a": event("coord:current(0)")}, values={"password": "x"})
    done = command("to-airflow", job, "-o", "dag.py", "--from", "2024-12-01")
    assert done.out == ""
    assert "daily: 31 runs and 62 values equal the plan, over the job's whole life" in done.err
    assert "daily: Set the Airflow variable password to the value of 'password'." in done.err
    assert "mask" not in done.err
    assert (tmp_path / "dag.py").read_text() == command("to-airflow", job, "--from", "2024-12-01").out


def test_a_long_life_is_compared_for_the_years_given(command, tmp_path):
    job = write_coordinator(tmp_path / "daily", start="2200-01-01T05:00Z", end="3000-01-01T00:00Z")
    assert "366 runs and 366 values equal the plan, up to 2201-01-01" in command("to-airflow", job, "--years", 1).err


def test_the_sensors_get_the_connection(command, tmp_path):
    job = write_coordinator(tmp_path / "daily", events={"a": event("coord:current(0)")})
    assert 'CONN_ID = "lake"' in command("to-airflow", job, "--conn-id", "lake").out


def test_a_refusal_writes_nothing(command, tmp_path):
    job = write_coordinator(tmp_path / "daily", events={"a": event("coord:latest(0)")})
    assert "coord:latest has no equal in Airflow" in command("to-airflow", job, "-o", "dag.py").error
    assert not (tmp_path / "dag.py").exists()


def test_it_never_replaces_the_job(command, tmp_path):
    job = write_coordinator(tmp_path / "daily")
    assert "would replace an input" in command("to-airflow", job, "-o", job / "coordinator.xml").err
