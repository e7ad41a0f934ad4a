"""Passing parameters from `dccc serve` to its flow runs through the environment.

The Prefect server sees only a random key, in a label of the flow run.
"""

import json
import os
import uuid
from typing import Any

PARAMETERS_LABEL = "dccc.local-parameters"
VARIABLE_PREFIX = "DCCC_PARAMETERS_"

_keys_by_value: dict[str, str] = {}


def export_local_parameters(parameters: dict[str, Any]) -> dict[str, str]:
    """Put `parameters` in this process's environment, and return the flow run's labels."""
    value = json.dumps(parameters)
    key = _keys_by_value.setdefault(value, uuid.uuid4().hex)
    os.environ[VARIABLE_PREFIX + key] = value
    return {PARAMETERS_LABEL: key}


def read_local_parameters(labels: dict[str, Any]) -> dict[str, Any]:
    """Return the parameters that `labels` refer to; none if an earlier process exported them."""
    variable = f"{VARIABLE_PREFIX}{labels.get(PARAMETERS_LABEL)}"
    return dict(json.loads(os.environ.get(variable, "{}")))
