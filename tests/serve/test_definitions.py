"""prefect.yaml and `dccc serve` define the same deployments."""

import yaml

from deployments.definitions import CONCURRENCY_LIMIT, DEPLOYMENT_SPECS, build_arrival_trigger
from tests.conftest import ROOT


def test_prefect_yaml_matches_specifications():
    entries = yaml.safe_load((ROOT / "deployments" / "prefect.yaml").read_text())["deployments"]

    assert [entry["name"] for entry in entries] == list(DEPLOYMENT_SPECS)
    for entry, spec in zip(entries, DEPLOYMENT_SPECS.values(), strict=True):
        settle_seconds = entry["parameters"].pop("settle_seconds", None)
        assert (settle_seconds is not None) == spec.reads_sources
        assert entry["parameters"] == {"corpus": "default", **spec.parameters}
        assert entry["entrypoint"].rpartition(".")[2] == spec.flow_function
        assert entry["description"] == spec.description
        assert entry["concurrency_limit"] == CONCURRENCY_LIMIT
        assert ("triggers" in entry) == spec.has_trigger
        if spec.has_trigger:
            # A work pool has no watcher, so its trigger also waits for files to settle.
            expected = build_arrival_trigger("default") | {"type": "event"}
            expected["schedule_after"] += settle_seconds
            assert entry["triggers"] == [expected]
