"""The DAG that Airflow's manual leads to: a task for each stage, the providers, a call for each node."""

from pathlib import Path

import numpy as np
from airflow.providers.sftp.operators.sftp import SFTPOperator
from airflow.providers.ssh.operators.ssh import SSHOperator
from airflow.sdk import DAG, chain, get_current_context, task

LOCAL, REMOTE = "{{ dag_run.conf.local }}", "{{ dag_run.conf.order.folder }}/{{ dag_run.conf.pulse }}"


def _given():
    from benchmarks.overhead.steps import Order

    conf = get_current_context()["dag_run"].conf
    return Order(**conf["order"]), conf["shot"], conf["pulse"], Path(conf["local"])


@task
def fetch():
    import mdsthin

    order, shot, _, local = _given()
    nodes = [node for nodes in order.signals.values() for node in nodes]
    with mdsthin.Connection(order.mdsplus) as mdsplus:
        mdsplus.openTree(order.tree, shot)
        signals = {node: mdsplus.get(f"data({node})").data() for node in nodes}
        np.savez(local / "signals.npz", time_ms=mdsplus.get(f"dim_of({nodes[0]})").data(), **signals)


@task
def prepare():
    from benchmarks.overhead.steps import write_inputs

    order, shot, _, local = _given()
    signals = dict(np.load(local / "signals.npz"))
    write_inputs(order, shot, signals["time_ms"], signals, local / "in")


@task
def write_back():
    import mdsthin

    from benchmarks.overhead.steps import TREE, read_outputs

    order, _, pulse, local = _given()
    with mdsthin.Connection(order.mdsplus) as mdsplus:
        mdsplus.openTree(TREE, pulse)
        for node, values in read_outputs(order, local / "out").items():
            mdsplus.put(f"\\TOP{node}", "Build_Signal($,*,$)", values, np.array(order.times_ms, np.float32))


with DAG("stock", is_paused_upon_creation=False):
    chain(
        fetch(),
        prepare(),
        SFTPOperator(
            task_id="ship", ssh_conn_id="site", local_filepath=f"{LOCAL}/in", remote_filepath=REMOTE
        ),
        SSHOperator(
            task_id="job",
            ssh_conn_id="site",
            # Blocking, since a sensor would by default look only once a minute.
            command=f"cd {REMOTE} && SLURM_CONF={{{{ dag_run.conf.order.slurm_conf }}}} srun sh job.sh > log"
            " && mkdir out && mv [agm][0-9]* out",
            cmd_timeout=None,
        ),
        SFTPOperator(
            task_id="collect",
            ssh_conn_id="site",
            operation="get",
            local_filepath=f"{LOCAL}/out",
            remote_filepath=f"{REMOTE}/out",
        ),
        write_back(),
    )
