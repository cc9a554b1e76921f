import pytest

import gpus
from agent import Agent, Ingest


@pytest.fixture(name="agent")
def agent_fixture(jobwatt, node):
    agent = Agent(jobwatt, node)
    if not (jobwatt.build / "bin/jobwatt-agent").exists():
        pytest.skip("the agent was left out of the build")
    jobwatt.env.update(
        gpus.nvidia(jobwatt.folder, jobwatt.build, [], init_error=gpus.DRIVER_NOT_LOADED))
    yield agent
    agent.stop()


@pytest.fixture(name="ingest")
def ingest_fixture():
    with Ingest() as ingest:
        yield ingest
        ingest.shutdown()
