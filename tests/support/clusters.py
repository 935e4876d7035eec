"""Real Dask clusters on this machine, and tables that their workers can read."""

import itertools
import logging
import re
from contextlib import contextmanager

import dask
import pyarrow.parquet as pq
from distributed import Client, LocalCluster
from scripts import wait_until

# With these, tiny tables take the plans that large ones do.
AS_IF_LARGE = {"cluster_task_rows": 3, "cluster_broadcast_size": 0}
_files = itertools.count()


@contextmanager
def cluster_client(workers, threads=1, memory_limit="auto"):
    with (
        # Or a worker that is killed twice, 15 seconds apart, may not be replaced.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(
            host="127.0.0.1",
            processes=True,
            dashboard_address="127.0.0.1:0",
            n_workers=workers,
            threads_per_worker=threads,
            memory_limit=memory_limit,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def tasks_on(client):
    return len(client.cluster.scheduler.tasks)


def assert_nothing_is_left(client):
    wait_until(lambda: not tasks_on(client))
    wait_until(lambda: not any(client.run(lambda dask_worker: len(dask_worker.state.tasks)).values()))


def in_a_file(table, folder, row_groups=3):
    """As a Parquet file with a split for each row group."""
    path = folder / f"table{next(_files)}.parquet"
    pq.write_table(table, path, row_group_size=max(-(-len(table) // row_groups), 1))
    return path


class TablesInFiles:
    """A connection that moves each table it creates into files, or every one that is `chosen`."""

    def __init__(self, db, folder, chosen=lambda name: True):
        self._db, self._folder, self._chosen = db, folder, chosen

    def __getattr__(self, name):
        return getattr(self._db, name)

    def sql(self, statement):
        result = self._db.sql(statement)
        created = re.match(r"CREATE (?:OR REPLACE )?TABLE (\w+)", statement)
        if created and self._chosen(name := created[1]):
            path = in_a_file(self._db.sql(f"FROM {name}").to_arrow_table(), self._folder)
            self._db.sql(f"DROP TABLE {name}; CREATE VIEW {name} AS FROM read_parquet('{path}')")
        return result
