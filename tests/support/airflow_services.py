"""Runs Apache Airflow, from the environment that `make test-airflow` installs. It listens on loopback alone."""

import os
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

BIN = Path(__file__).parents[2] / ".venv/airflow/bin"
PATIENCE_SECONDS = 600
# The log servers would listen on every interface.
_SERVICES = {
    "api-server": ["--apps", "execution"],
    "scheduler": ["--skip-serve-logs"],
    "triggerer": ["--skip-serve-logs"],
}
_SETTINGS = {
    "core.load_examples": False,
    "core.parallelism": 1,
    "core.hostname_callable": "socket.gethostname",  # the default asks DNS
    "api.host": "127.0.0.1",
    "api.workers": 1,
    "api_auth.jwt_secret": "for these tests only " * 4,
    "scheduler.enable_health_check": False,
    "metrics.statsd_on": False,
    "metrics.otel_on": False,
    "traces.otel_on": False,
    "sentry.sentry_on": False,
    # A slow machine must not pass for a dead one.
    "core.dagbag_import_timeout": PATIENCE_SECONDS,
    "workers.execution_api_timeout": PATIENCE_SECONDS,
    "scheduler.scheduler_health_check_threshold": PATIENCE_SECONDS,
    "scheduler.task_instance_heartbeat_timeout": PATIENCE_SECONDS,
    "triggerer.runner_health_check_threshold": PATIENCE_SECONDS,
}


class Airflow:
    """One installation in the folder `home`. Its tasks find programs in `home/bin` first."""

    def __init__(self, home):
        self.home, self._services = home, {}
        for name in ("bin", "dags"):
            (home / name).mkdir()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        settings = _SETTINGS | {
            "api.port": self._port,
            "core.execution_api_server_url": f"http://127.0.0.1:{self._port}/execution/",
            "database.sql_alchemy_conn": f"sqlite:///{home}/airflow.db?timeout={PATIENCE_SECONDS}",
        }
        self.environment = {
            "PATH": os.pathsep.join(map(str, [home / "bin", BIN, os.environ["PATH"]])),
            "HOME": str(home),
            "AIRFLOW_HOME": str(home),
            "PYTHONPYCACHEPREFIX": str(BIN.parent / "bytecode"),  # so that only the first start compiles Airflow
            **{f"AIRFLOW__{key.replace('.', '__').upper()}": str(value) for key, value in settings.items()},
        }

    def run(self, program, *arguments):
        done = subprocess.run([BIN / program, *arguments], env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start_all(self):
        self.run("airflow", "db", "migrate")
        self.run("airflow", "dags", "reserialize")
        assert not self.query("select stacktrace from import_error")
        for name in _SERVICES:
            self.start(name)
        self.wait_until(self._is_listening)

    def start(self, name):
        with (self.home / f"{name}.log").open("a") as log:
            command = [BIN / "airflow", name, *_SERVICES[name]]
            self._services[name] = subprocess.Popen(
                command, env=self.environment, stdout=log, stderr=log, start_new_session=True
            )

    def kill(self, name):
        """Ends a service and its workers at once, as the loss of their machine would."""
        service = self._services.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(service.pid, signal.SIGSTOP)  # so that it starts nothing while its children are listed
        for process in _list_family(service):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        with suppress(ProcessLookupError):
            os.killpg(service.pid, signal.SIGKILL)  # the workers of a service that ended by itself
        service.wait()

    def kill_all(self):
        for name in list(self._services):
            self.kill(name)

    def list_addresses(self):
        """The address at each end of every TCP or UDP socket that the services have open."""
        sockets = []
        for service in self._services.values():
            for process in _list_family(service):
                with suppress(psutil.NoSuchProcess):
                    sockets += process.net_connections("inet")
        return {address.ip for each in sockets for address in (each.laddr, each.raddr) if address}

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def query(self, statement, *values):
        with closing(sqlite3.connect(self.home / "airflow.db", timeout=PATIENCE_SECONDS)) as database, database:
            return database.execute(statement, values).fetchall()

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            for name, service in self._services.items():
                assert service.poll() is None, (self.home / f"{name}.log").read_text()
            assert time.monotonic() < deadline, self.query("select dag_id, run_id, task_id, state from task_instance")
            time.sleep(0.2)
        return result

    def wait_for(self, statement, *values):
        return self.wait_until(lambda: self.query(statement, *values))

    def set_paused(self, dag_id, is_paused):
        self.query("update dag set is_paused = ? where dag_id = ?", is_paused, dag_id)

    def finish(self, dag_id, count=1):
        """Switches a DAG on, and gives the states of its runs once that many have ended."""
        self.set_paused(dag_id, False)
        ended = "select state from dag_run where dag_id = ? and state in ('success', 'failed')"
        self.wait_until(lambda: len(self.query(ended, dag_id)) >= count)
        return [state for (state,) in self.query(ended, dag_id)]

    def read_logs(self, dag_id):
        return "".join(path.read_text() for path in (self.home / f"logs/dag_id={dag_id}").rglob("*.log"))


def _list_family(service):
    if service.poll() is not None:
        return []
    parent = psutil.Process(service.pid)
    return [*parent.children(recursive=True), parent]
