"""Per-file ingest state, serialised in the `cursor` column of the file index."""

import json
from dataclasses import dataclass, field

_PREFIX = "metadata:"


@dataclass
class FileMetadata:
    """The field names are stored JSON keys. Ids are hashed, so `forget` has none to erase here."""

    cursor: str | None = None
    # The id prefix of each table that has one, by table key.
    namespaces: dict[str, str] = field(default_factory=dict)
    # The keys of the tables whose unprefixed ids a prefixed table shares, by table key.
    related_tables: dict[str, list[str]] = field(default_factory=dict)
    # The hash of a document's id by the hash of the id that the reader now gives it; None for a
    # forgotten document.
    aliases: dict[str, int | None] = field(default_factory=dict)

    @classmethod
    def parse(cls, value: str | None) -> FileMetadata:
        if value and value.startswith(_PREFIX):
            return cls(**json.loads(value.removeprefix(_PREFIX)))
        return cls(value)

    def serialize(self) -> str | None:
        if self.namespaces or self.aliases:
            return _PREFIX + json.dumps(vars(self))
        return self.cursor
