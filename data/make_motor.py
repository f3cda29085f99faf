"""Write the synthetic motor book and its true parameters beside this script."""

import json
from pathlib import Path

from lossmodel.starter.sample import TRUTH, sample_csv

if __name__ == "__main__":
    folder = Path(__file__).parent
    (folder / "motor.csv").write_bytes(sample_csv().encode())
    (folder / "motor_truth.json").write_bytes(json.dumps(TRUTH, indent=2).encode() + b"\n")
