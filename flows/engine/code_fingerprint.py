"""Fingerprints the code behind a module: its syntax tree, and those of all that it imports.

Comments, docstrings and formatting are not part of a fingerprint. Nothing is imported, so a no-op
run can detect a code change without loading SciPy or numba.
"""

import ast
import functools
import hashlib
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from importlib.util import cache_from_source
from pathlib import Path

from storage.lineage.executions import CodeFingerprint

ROOT = Path(__file__).resolve().parents[2]
FIRST_PARTY_PACKAGES = ("dccc_core", "storage", "flows")
DISTRIBUTION_NAMES = {"sklearn": "scikit-learn"}

# These modules transport or locate data, and cannot change a step's output.
_INFRASTRUCTURE = ("storage", "flows.engine", "flows.embedding_model", "dccc_core.stored_names")
_NOT_INFRASTRUCTURE = ("storage.documents.snapshots",)


@functools.cache
def compute_code_fingerprint(module: str, excluded: tuple[str, ...] = ()) -> CodeFingerprint:
    """Fingerprint `module` and its transitive imports, except the `excluded` modules.

    Raises ModuleNotFoundError if a first-party module has no source file.
    """
    code: dict[str, str] = {}
    libraries = {"python": "{}.{}".format(*sys.version_info)}
    pending, visited = [module], set[str]()
    while pending:
        name = pending.pop()
        package = name.partition(".")[0]
        if name in visited or _is_within(name, excluded) or package in sys.stdlib_module_names:
            continue
        visited.add(name)
        if package not in FIRST_PARTY_PACKAGES:
            distribution = DISTRIBUTION_NAMES.get(package, package)
            libraries[distribution] = _get_version(distribution)
        elif name in _NOT_INFRASTRUCTURE or not _is_within(name, _INFRASTRUCTURE):
            file = _find_source(name)
            if file is None:
                raise ModuleNotFoundError(f"Cannot fingerprint {name!r}: no source in {ROOT}.")
            code[file], imports = _analyze_source(file)
            pending += _resolve_imports(imports)
    return CodeFingerprint(dict(sorted(code.items())), dict(sorted(libraries.items())))


def _is_within(module: str, packages: tuple[str, ...]) -> bool:
    return f"{module}.".startswith(tuple(f"{package}." for package in packages))


def _find_source(module: str) -> str | None:
    stem = module.replace(".", "/")
    return next((f for f in (f"{stem}.py", f"{stem}/__init__.py") if (ROOT / f).is_file()), None)


def _resolve_imports(imports: list[str]) -> Iterator[str]:
    """`from a import b`, written "a:b", imports the module a.b if there is one, and else a."""
    for statement in imports:
        module, _, name = statement.partition(":")
        is_submodule = name and module.startswith(FIRST_PARTY_PACKAGES)
        yield f"{module}.{name}" if is_submodule and _find_source(f"{module}.{name}") else module


@functools.cache
def _analyze_source(file: str) -> tuple[str, list[str]]:
    """Return the digest and the imports of `file`, cached on disk beside its bytecode."""
    source = (ROOT / file).read_bytes()
    source_digest = hashlib.sha256(source).hexdigest()
    cache_file = Path(cache_from_source(ROOT / file)).with_suffix(".fingerprint")
    with suppress(OSError, ValueError):
        cached_digest, digest, imports = json.loads(cache_file.read_bytes())
        if cached_digest == source_digest:
            return digest, imports
    digest, imports = _parse_source(source)
    with suppress(OSError):  # a read-only installation parses its source on every run
        cache_file.parent.mkdir(exist_ok=True)
        cache_file.write_text(json.dumps([source_digest, digest, imports]))
    return digest, imports


def _parse_source(source: bytes) -> tuple[str, list[str]]:
    tree, imports = ast.parse(source), list[str]()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [f"{node.module}:{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest()[:16], imports


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


@functools.cache
def _get_version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "not installed"
