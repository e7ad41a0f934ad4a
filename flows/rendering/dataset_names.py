"""Names a source by OpenLineage's naming conventions, so that a catalogue can link to it."""

import re
from urllib.parse import unquote, urlsplit

# SQLAlchemy dialects whose OpenLineage scheme differs.
SCHEMES = {"postgresql": "postgres", "mariadb": "mysql"}
DEFAULT_PORTS = {"postgres": 5432, "mysql": 3306, "mssql": 1433, "oracle": 1521}
DEFAULT_SCHEMAS = {"postgres": "public", "mssql": "dbo"}


def get_dataset_name(location: str, table: str | None) -> tuple[str, str]:
    """Return the namespace and name of the file, table or (for a query) database at `location`."""
    if "://" not in location:
        return "file", location
    url = urlsplit(location)
    dialect = url.scheme.partition("+")[0]
    scheme = SCHEMES.get(dialect, dialect)
    authority = url.netloc.rpartition("@")[2]
    if scheme in DEFAULT_PORTS and not re.search(r":\d+$", authority):
        authority = f"{authority or 'localhost'}:{DEFAULT_PORTS[scheme]}"
    database = unquote(url.path[1:])
    schema, _, table_name = (table or "").rpartition(".")
    if scheme == "mysql":
        # MySQL has no schemas: a qualifier selects another database.
        database, schema = schema or database, ""
    elif table_name and not schema:
        schema = (url.username or "") if scheme == "oracle" else DEFAULT_SCHEMAS.get(scheme, "")
    return f"{scheme}://{authority}", ".".join(filter(None, [database, schema, table_name]))
