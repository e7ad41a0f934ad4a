"""The files of dccc's Prefect servers in PREFECT_HOME, which only their owner may read."""

import atexit
import os
import secrets
import shutil
import stat
import tempfile
from pathlib import Path

from filelock import FileLock

HOST = "127.0.0.1"
SECRET_VARIABLE = "PREFECT_SERVER_API_AUTH_STRING"
GROUP_AND_OTHER_BITS = stat.S_IRWXG | stat.S_IRWXO


def get_prefect_home() -> Path:
    """Return PREFECT_HOME, after creating it or removing other accounts' permissions."""
    configured = os.environ.get("PREFECT_HOME")
    try:
        home = Path(configured or "~/.prefect").expanduser().absolute()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:
        if configured:
            raise OSError(f"Cannot create PREFECT_HOME={configured}: {error}") from None
        # The account has no writable home directory, as in many containers.
        os.environ["PREFECT_HOME"] = tempfile.mkdtemp(prefix="dccc-prefect-")
        home = Path(os.environ["PREFECT_HOME"])
        atexit.register(shutil.rmtree, home, ignore_errors=True)
    for path in home, home / "dccc-server.log", *home.glob("prefect.db*"):
        _restrict_permissions(path)
    return home


def get_log_file() -> Path:
    return get_prefect_home() / "dccc-server.log"


def get_secret_file() -> Path:
    return get_prefect_home() / "dccc-secret"


def get_secret() -> str:
    """Return the servers' `user:password`: SECRET_VARIABLE, or else a generated, saved value."""
    if configured := os.environ.get(SECRET_VARIABLE):
        return configured
    path = get_secret_file()
    with FileLock(path.with_suffix(".lock")):
        # A secret that another account could have read or written is replaced.
        if not (_is_private_file(path) and path.read_text().strip()):
            write_private_file(path, f"dccc:{secrets.token_urlsafe(32)}")
        return path.read_text().strip()


def write_private_file(path: Path, text: str) -> None:
    """Replace `path` atomically with a file of mode 0600."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.write(text)
    Path(file.name).replace(path)


def _is_private_file(path: Path) -> bool:
    if os.name != "posix" or not path.is_file():  # Windows has no permission bits
        return path.is_file()
    status = path.stat()
    return status.st_uid == os.geteuid() and not status.st_mode & GROUP_AND_OTHER_BITS


def _restrict_permissions(path: Path) -> None:
    if os.name != "posix":
        return
    try:
        status = path.stat()
        # The sticky bit marks a shared directory such as /tmp; only its files are restricted.
        is_own = status.st_uid == os.geteuid() and not status.st_mode & stat.S_ISVTX
        if is_own and status.st_mode & GROUP_AND_OTHER_BITS:
            path.chmod(stat.S_IMODE(status.st_mode) & ~GROUP_AND_OTHER_BITS)
    except FileNotFoundError:  # SQLite removes its journal files at any time
        pass
