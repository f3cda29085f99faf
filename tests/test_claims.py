import pickle

import numpy as np

from lossmodel.claims import Claims


def test_shared_terms_travel_to_a_worker_as_one_value():
    losses = np.arange(10.0, 10_010)
    shared, own = (Claims.of(losses, deductible=one, limit=9000) for one in (5, losses / 2 - 1))
    for claims in (shared, own, shared.take(np.arange(0))):
        arrived = pickle.loads(pickle.dumps(claims))
        np.testing.assert_equal(vars(arrived), vars(claims))
    assert len(pickle.dumps(shared)) < 1.2 * losses.nbytes
