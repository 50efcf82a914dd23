"""Parsing the DAG file of 1,000 unchanged SQL files, against building 1,000 bare operators."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Measure, alternate, measure, report
from honeyhouse.scaffold import create_project

FOLDERS, TASKS = 20, 50
BARE = f"""
from airflow.sdk import DAG, BaseOperator
for folder in range({FOLDERS}):
    dag = DAG(f"bare{{folder}}")
    for task in range({TASKS}):
        BaseOperator(task_id=f"t{{task}}", dag=dag)
"""
# As in Airflow's DAG processor, each parse is in a new process that has Airflow loaded already.
TIMER = """
import runpy, sys, time
from airflow.sdk import DAG, Asset, BaseHook, BaseOperator
BaseOperator(task_id="t", dag=DAG("warm"), outlets=[Asset("warm")])
started = time.process_time()
runpy.run_path(sys.argv[1])
print(time.process_time() - started)
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder) / "project"
        create_project(root, empty=True)
        for group in range(FOLDERS):
            (root / f"sql/f{group}").mkdir()
            for task in range(TASKS):
                source = f"FROM t{group}_{(task - 1) // 2} WHERE ds = '{{{{ ds }}}}'" if task else ""
                text = f"/* task\ndescription: Task {task}.\nevery: day\n*/\nSELECT {task} AS n {source}"
                (root / f"sql/f{group}/t{group}_{task}.sql").write_text(text)
        (root / "bare.py").write_text(BARE)

        def parse(file):
            environment = os.environ | {"AIRFLOW_HOME": f"{folder}/airflow"}
            done = measure(sys.executable, "-c", TIMER, root / file, env=environment)
            return Measure(float(done.output.split()[-1]))

        parse("dags/warehouse.py")
        ours, peer = alternate(lambda: parse("dags/warehouse.py"), lambda: parse("bare.py"))
    report("Parsing the DAGs of 1,000 unchanged files, in CPU time", ours, "1,000 bare operators", peer, 2)
