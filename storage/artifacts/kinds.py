"""What garbage collection and erasure must know about artifact kinds."""

from dccc_core.stored_names import ArtifactKind

# Inputs that configure a step, and are not derived from any one shard. They only remove words
# from a shard's results, so those results stay through an erasure. These inputs do not.
CONFIGURATION_KINDS: frozenset[ArtifactKind] = frozenset({"text-settings", "boilerplate"})

# Numbers and settings only. Erasure deletes the payloads of every other kind, so a new kind is
# safe by default. A refit needs the snapshots and predictions to preserve the topic ids.
TEXT_FREE_KINDS: frozenset[ArtifactKind] = frozenset(
    {
        "snapshot",
        "verdicts",
        "model-version",
        "evaluation",
        "publication",
        "findings",
        "edits",
    }
)
