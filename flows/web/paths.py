"""Path parameters that may contain a slash, as corpus names and document ids do."""

from urllib.parse import unquote

from starlette.convertors import StringConvertor, register_url_convertor
from starlette.types import Scope


class _SegmentConvertor(StringConvertor):
    def convert(self, value: str) -> str:
        return unquote(value)


register_url_convertor("segment", _SegmentConvertor())
CORPUS_PATH = "/corpora/{corpus:segment}"


def preserve_encoded_slashes(scope: Scope) -> Scope:
    """Route on the undecoded path. A `{name:segment}` parameter is decoded after the match."""
    return {**scope, "path": scope["raw_path"].decode()}
