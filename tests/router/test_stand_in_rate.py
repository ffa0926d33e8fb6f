import numpy as np
import pytest

from adapose.link.address import find_router
from adapose.link.client import LinkClient
from adapose.link.protocol import Batch
from support.agent import collect, only
from support.commands import listening


def test_the_stand_in_sends_at_the_routers_default_rate():
    with listening("simulate", "router", "--port", 0) as router, LinkClient(find_router(router.address)) as link:
        time_ns = np.concatenate([batch.records.time_ns for batch in only(Batch, collect(link, records=100))])
    assert 1e9 / np.median(np.diff(time_ns)) == pytest.approx(250, rel=0.1)
