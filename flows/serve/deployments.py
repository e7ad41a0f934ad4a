"""Building a corpus's Prefect deployments from their specifications."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from deployments.definitions import CONCURRENCY_LIMIT, DEPLOYMENT_SPECS, build_arrival_trigger
from flows.orchestration.ownership import compute_owner_key
from flows.orchestration.redaction import should_send_content
from flows.prefect_defaults import prefect
from flows.rendering.markdown import escape_markdown
from flows.serve import entrypoints


@dataclass(frozen=True)
class ServeConfig:
    """The settings that all corpora of one `dccc serve` share."""

    store_name: str  # without a password
    store: str | None  # the flows' parameter; None makes them read DCCC_STORE
    schedules: dict[str, Any]  # Prefect schedules, by deployment kind
    mirror: bool
    settle_seconds: float
    retention: timedelta


def build_deployments(corpus_name: str, config: ServeConfig) -> dict[str, Any]:
    """Return the deployments of `corpus_name`, by kind."""
    from prefect.events import DeploymentEventTrigger

    # One server may hold the deployments of several stores, with corpora of the same name.
    digest = compute_owner_key(config.store_name, corpus_name)[:6]
    suffix = "-".join([*re.findall(r"\w+", corpus_name), digest])
    location = f" in {escape_markdown(config.store_name)}" if should_send_content() else ""
    trigger = DeploymentEventTrigger.model_validate(build_arrival_trigger(corpus_name))
    deployments = {}
    for kind, spec in DEPLOYMENT_SPECS.items():
        parameters = {"store": config.store, "corpus": corpus_name, **spec.parameters}
        if spec.reads_sources:
            parameters |= {"mirror": config.mirror, "settle_seconds": config.settle_seconds}
        deployment = getattr(entrypoints, spec.flow_function).to_deployment(
            f"{kind}-{suffix}",
            description=f"{spec.description} Corpus {escape_markdown(corpus_name)}{location}.",
            parameters=parameters,
            schedules=[config.schedules[kind]] if kind in config.schedules else [],
            triggers=[trigger] if spec.has_trigger else [],
            concurrency_limit=CONCURRENCY_LIMIT,
            entrypoint_type=prefect.types.entrypoint.EntrypointType.MODULE_PATH,
        )
        deployment.entrypoint = f"{entrypoints.__name__}.{spec.flow_function}"
        deployments[kind] = deployment
    return deployments
