import json

import pytest
from distributed import Client

from lossmodel.config import load_config
from lossmodel.workflow import analyse
from tests.pipeline.sites import PATIENCE, eventually, numbers

pytestmark = pytest.mark.slow


def test_a_cluster_gives_the_local_numbers_until_its_last_worker_is_killed(site, tmp_path_factory):
    config = site.config(lines=tuple("abcd"))
    card, workers = site.cluster(tmp_path_factory.mktemp("cluster"))
    with Client(scheduler_file=str(card), timeout=PATIENCE, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=PATIENCE)
        names = {address: worker["name"] for address, worker in client.scheduler_info()["workers"].items()}
        address = client.scheduler.address
        process = site.lossmodel("run", config, "--json", LOSSMODEL_DASK=address)
        process.until(lambda: "[1/4]" in process.err)
        busy = process.until(lambda: [address for address, keys in client.processing().items() if keys])
        workers[names[busy[0]]].kill()
        process.ends_with(0)
        eventually(lambda: len(client.nthreads()) == 1)

    local = json.loads(analyse(load_config(config)).model_dump_json())
    assert numbers(json.loads(process.out)) == numbers(local)
    assert len(list(site.runs()[0].glob("*.nc"))) == 4
    assert site.recorded("select state_type, count(*) from task_run group by 1") == [("COMPLETED", 12)]
    assert "Traceback" not in process.err

    config = site.config(lines=tuple("abcdefgh"), seed=2)
    process = site.lossmodel("run", config, "--dask", address, LOSSMODEL_DASK_WAIT="3")
    process.until(lambda: "[1/8]" in process.err)
    for worker in workers.values():
        worker.kill()
    assert "has had no workers for 3 s" in process.ends_with(1).err
    assert "Traceback" not in process.err
