"""Names parent topics, given the names of their children."""

from collections.abc import Collection, Mapping

from dccc_core.topics.naming import Described, name_topics


def name_parents(
    descriptions: Mapping[int, Described],
    child_names: Mapping[int, list[str]],
    old_names: Mapping[int, str] | None = None,
    reserved_names: Collection[str] = (),
) -> dict[int, str]:
    """Return each parent's name. The mappings are keyed by parent id.

    A parent of one topic takes its name. Other parents must not read as any single topic.
    """
    names = {parent_id: names[0] for parent_id, names in child_names.items() if len(names) == 1}
    used_names = {*reserved_names, *(name for names in child_names.values() for name in names)}
    unnamed = {key: description for key, description in descriptions.items() if key not in names}
    return names | name_topics(unnamed, old_names, dict.fromkeys(unnamed, used_names))
