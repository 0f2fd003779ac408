"""The code that each DAG file starts with. It runs in Airflow, where `make test-airflow` tests it."""

DOCSTRING = '''\
"""Oozie coordinators, converted by stampmill. A run's logical date is its nominal time.

Each DAG waits for its inputs, and then starts the DAG named after its workflow, with
the coordinator's properties in `conf`. You write that DAG: the workflow's own actions
are not converted. This file needs Airflow 3.2 or later, with a triggerer running.
"""
'''

OPERATOR = '''
class WorkflowOperator(TriggerDagRunOperator):
    """Starts the workflow once for each run or rerun of this DAG, and waits for it."""

    def execute(self, context):
        # A run keeps its start date through retries and crashes, and a rerun gets a
        # new one. So only a rerun starts the workflow again, with a fresh `conf`.
        self.trigger_run_id += f"__{context['dag_run'].start_date:%Y%m%dT%H%M%S}"
        ti, dag_id, run_id = context["ti"], self.trigger_dag_id, self.trigger_run_id
        if ti.get_dr_count(dag_id, run_ids=[run_id]):
            # Airflow may fail a try whose wait ends at once, so none waits in vain.
            ends = self.allowed_states + self.failed_states
            if (state := ti.get_dagrun_state(dag_id, run_id)) in ends:
                return self.require_success(ti, run_id, state)
            end = DagStateTrigger(dag_id, ends, [run_id], poll_interval=POLL_SECONDS)
            self.defer(trigger=end, method_name="execute_complete")

        self.logical_date = self.run_after = context["logical_date"]
        if ti.get_dr_count(dag_id, logical_dates=[self.logical_date]):
            # No two runs of a DAG may share a logical date, so a rerun, or a second
            # coordinator of this workflow, adds a fraction of a second.
            fraction = 1 + crc32(run_id.encode()) % 999_999
            self.logical_date += timedelta(microseconds=fraction)
        else:
            # If another coordinator takes the date first, this makes Airflow retry the
            # task instead of failing it. The run is new, so nothing is ever reset.
            self.reset_dag_run = True
        super().execute(context)

    def execute_complete(self, context, event):
        [run_id] = event[1]["run_ids"]
        self.require_success(context["ti"], run_id, event[1][run_id])

    def require_success(self, ti, run_id, state):
        name = f"The run {run_id} of {self.trigger_dag_id}"
        if state not in self.allowed_states:
            raise AirflowFailException(f"{name} failed.")
        if not ti.get_ti_count(self.trigger_dag_id, run_ids=[run_id]):
            raise AirflowFailException(f"{name} had no task. Remove its start_date.")
'''

SENSOR_FUNCTION = '''
def is_ready(uris: str, done_flag: str, conn_id: str | None) -> bool:
    """Whether each URI holds the done-flag, or exists if the flag is empty."""
    for uri in filter(None, uris.split(",")):
        # Hadoop has more spellings of S3 than fsspec, and allows keys in the URI.
        uri = re.sub(r"^s3[an]?://([^/]*@)?", "s3://", uri)
        # ObjectStoragePath would take Azure's container@account for a connection.
        store = attach(get_protocol(uri), conn_id).fs if conn_id else url_to_fs(uri)[0]
        try:
            # Unlike `exists`, this does not hide the store's errors.
            store.info(f"{uri.rstrip('/')}/{done_flag}" if done_flag else uri)
        except FileNotFoundError:
            return False
    return True
'''
