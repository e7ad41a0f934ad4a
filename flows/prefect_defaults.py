"""Import Prefect through this module: it reads some of these settings as it is imported."""

import os

DEFAULTS = {
    # Disable analytics and telemetry.
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    # With smaller batches, a temporary server stops before it has recorded the quick tasks.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000",
    # In-memory leases are lost when the server restarts, which crashes healthy runs.
    "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": (
        "prefect.server.concurrency.lease_storage.filesystem"
    ),
}

for name, value in DEFAULTS.items():
    os.environ.setdefault(name, value)

import prefect  # noqa: E402
import prefect.artifacts  # noqa: E402
import prefect.cache_policies  # noqa: E402
import prefect.context  # noqa: E402
import prefect.exceptions  # noqa: E402
import prefect.futures  # noqa: E402
import prefect.runtime  # noqa: E402
import prefect.schedules  # noqa: E402
import prefect.settings  # noqa: E402
import prefect.states  # noqa: E402
import prefect.task_runners  # noqa: E402
import prefect.utilities.callables  # noqa: E402

__all__ = ["prefect"]
