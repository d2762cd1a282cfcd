import os
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import pytest
from cluster.desk import make_desk
from servers import eventually, postgres, postgres_url, temporal  # noqa: F401

from handrail import TaskStatus
from handrail.cluster import Cluster
from handrail.cluster.client import Temporal

APP = f"{Path(__file__).with_name('desk.py')}:make_desk"


class Site:
    """An app with a name of its own on the shared servers, and the processes that work for it."""

    def __init__(self, folder, store, address):
        self.folder, self.workers = folder, []
        self.cluster, self.temporal = Cluster(address), Temporal(address)
        self.env = {"HANDRAIL_STORE": store, "HANDRAIL_TEMPORAL": address, "HANDRAIL_APP": APP}
        self.local = make_desk().using(store=store)
        self.desk = self.cluster.attach(self.local)

    def start_worker(self, *options, **env):
        log = self.folder / f"worker-{len(self.workers)}.log"
        with log.open("w") as output:
            command = [sys.executable, "-m", "handrail", "worker", *options]
            worker = subprocess.Popen(command, env=os.environ | self.env | env, stderr=output)
        self.workers.append(worker)
        worker.said = log.read_text
        eventually(lambda: "Working for" in worker.said() or worker.poll() is not None)
        assert worker.poll() is None, worker.said()
        return worker

    def command(self, *words, **env):
        command = [sys.executable, "-m", "handrail", *words]
        return subprocess.run(
            command, env=os.environ | self.env | env, capture_output=True, text=True, input=""
        )

    def settled(self, run):
        eventually(lambda: self.desk.result(run.run_id).status is not TaskStatus.IN_PROGRESS)
        return self.desk.result(run.run_id)

    def approve(self, run, desk=None):
        [proposal] = self.settled(run).proposals
        return (desk or self.desk).approve(proposal.id, digest=proposal.digest)

    def sent(self):
        """Each attempt at a write, as (process id, key)."""
        lines = (self.folder / "sent").read_text().splitlines()
        return [(int(pid), key) for pid, key in map(str.split, lines)]

    def hold_writes(self):
        """Make each write linger after it has landed, until the returned function is called."""
        (self.folder / "hold").touch()
        return (self.folder / "hold").unlink


@pytest.fixture
def site(tmp_path, monkeypatch, postgres_url, temporal):  # noqa: F811
    monkeypatch.setenv("DESK_NAME", f"desk-{uuid4().hex[:8]}")
    monkeypatch.setenv("DESK_FOLDER", str(tmp_path))
    (tmp_path / "sent").touch()
    site = Site(tmp_path, postgres_url, temporal.address)
    yield site
    for worker in site.workers:
        worker.kill()
        worker.wait()
