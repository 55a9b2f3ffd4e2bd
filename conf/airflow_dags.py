"""The nightly run and the weekly maintenance, for Airflow 3.2 or later.

Copy this file into the DAGs folder, and set the Variables `sparktrails_bundle`, `sparktrails_journals`,
`sparktrails_store` and `sparktrails_config`. The workers need Spark, HADOOP_CONF_DIR and the bundle.
"""

import json
import logging
import subprocess
from datetime import UTC, datetime, timedelta

from airflow.sdk import Variable, dag, task
from airflow.sdk.exceptions import AirflowFailException

log = logging.getLogger(__name__)

# A run takes whatever is new, whichever day it is, so there is nothing to catch up on.
EVERY_DAG = {
    "start_date": datetime(2025, 1, 1, tzinfo=UTC),
    "catchup": False,
    "max_active_runs": 1,
    "default_args": {"retries": 2, "retry_delay": timedelta(minutes=15), "execution_timeout": timedelta(hours=6)},
}


def setting(name: str) -> str:
    return Variable.get(f"sparktrails_{name}")


def submit(*arguments: str) -> str:
    """No shell and no template sees the arguments, so a path stays as it is."""
    command = [f"{setting('bundle')}/submit", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            results, messages = process.communicate()
        except BaseException:
            # On a timeout: this makes `submit` kill the job on YARN, which would otherwise carry on.
            process.terminate()
            process.communicate()
            raise
    log.info("%s", messages)
    if process.returncode == 2:
        raise AirflowFailException(f"The input or the config is wrong, so a retry cannot help:\n{messages}")
    if process.returncode:
        raise RuntimeError(messages)
    return results


@dag(schedule="30 3 * * *", **EVERY_DAG)
def sparktrails_nightly() -> None:
    @task
    def run() -> dict:
        store = setting("store")
        submit("run", setting("journals"), "--store", store, "--config", setting("config"))
        return json.loads(submit("fs", "-cat", f"{store}/run.json"))

    @task
    def announce(record: dict) -> None:
        """The place to call your mail or chat service."""
        log.info("Run %s loaded %s rows, up to %s", record["run"], record["rows_loaded"], record["latest_event"])
        for incident in record["new_incidents"]:
            log.warning("New incident: %s", incident)
        for anomaly in record["new_anomalies"]:
            log.warning("New anomaly: %s", anomaly)

    announce(run())


@dag(schedule="30 15 * * 0", **EVERY_DAG)
def sparktrails_maintenance() -> None:
    @task
    def maintain() -> None:
        submit("maintain", "--store", setting("store"))

    maintain()


sparktrails_nightly()
sparktrails_maintenance()
