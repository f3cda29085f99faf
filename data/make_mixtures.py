"""Write the samples that the two textbook configs read, from the mixtures that those configs state."""

from pathlib import Path

import numpy as np

from lossmodel.config import load_config
from lossmodel.portfolio.study import stated_severity
from lossmodel.severity.simulation import simulate

for name, count in (("two_student_t", 2000), ("two_normals", 3000)):
    config = load_config(Path(__file__).parents[1] / "configs" / f"{name}.yaml")
    values = simulate(stated_severity(config.study.truth, -np.inf), count, np.random.default_rng(1))
    np.savetxt(Path(__file__).with_name(f"{name}.csv"), values, "%.5f", header="value", comments="")
