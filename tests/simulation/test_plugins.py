import dataclasses

import numpy as np
import pandas as pd
import pytest

import gpu_cd as cd
from tests.examples import plausible


@dataclasses.dataclass(frozen=True)
class Halves(cd.Model):
    """Each graph is either sparse or dense, so its edge count is far from binomial."""

    name = "halves"
    N: int
    n: int
    density = 0.3

    @property
    def null(self):
        return Halves(self.N, 1)

    def draw(self, replicates):
        shape = self.N, self.N
        upper = np.array(
            [each.random(shape) < each.choice([0.1, 0.5]) for each in replicates.generators()]
        )
        upper[:, : self.n, : self.n] = True
        upper = np.triu(upper, 1)
        return cd.GraphBatch.from_dense(upper | upper.mT, replicates.device).with_community(
            range(self.n)
        )


def test_a_model_with_a_null_of_its_own():
    tests, model = ["total_degree", "clique_number"], Halves(20, 12)
    table = cd.power(model, tests, 400, calibration=4000)
    assert plausible(table["size"][0] * 400, 400, 0.045) and table["calibration"][0] == 4000
    assert table["power"][1] == 1 and table["overlap"][1] > 0.95
    cd.set_threads(1)
    pd.testing.assert_frame_equal(cd.power(model, tests, 400, calibration=4000), table)
    with pytest.raises(cd.InputError, match="only for the null G"):
        cd.power(model, "spectral", p0_known=False)


def test_a_model_that_draws_the_wrong_thing_is_named():
    class Wrong(Halves):
        def draw(self, replicates):
            return np.zeros((replicates.count, self.N, self.N))

    with pytest.raises(cd.InputError, match="must draw a GraphBatch of 2 graphs on 5 nodes"):
        Wrong(5, 2).sample(2)
