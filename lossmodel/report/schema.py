"""The JSON Schema of results.json. `python -m lossmodel.report.schema` prints it."""

import json
from typing import Any

from lossmodel.results import Results


def results_schema() -> dict[str, Any]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | Results.model_json_schema(mode="serialization")


if __name__ == "__main__":
    print(json.dumps(results_schema(), indent=2))
