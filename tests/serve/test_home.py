"""The permissions of PREFECT_HOME, and the generated secret."""

import os
import stat

import pytest

from flows.orchestration.server.home import get_prefect_home, get_secret, get_secret_file


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    monkeypatch.delenv("PREFECT_SERVER_API_AUTH_STRING", raising=False)
    return get_prefect_home()


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(("mode", "expected_mode"), [(0o755, 0o700), (0o1777, 0o1777)])
def test_existing_home_is_restricted_unless_shared(home, mode, expected_mode):
    (home / "prefect.db").touch(0o644)
    home.chmod(mode)

    get_prefect_home()

    assert (get_mode(home), get_mode(home / "prefect.db")) == (expected_mode, 0o600)


def test_secret_persists_until_its_file_is_exposed():
    secret = get_secret()
    assert get_secret() == secret
    get_secret_file().chmod(0o644)
    assert get_secret() != secret
    assert get_mode(get_secret_file()) == 0o600


def test_configured_secret_takes_precedence(monkeypatch):
    monkeypatch.setenv("PREFECT_SERVER_API_AUTH_STRING", "user:password")
    assert get_secret() == "user:password"


def test_temporary_home_is_used_without_writable_home_directory(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "file"))
    monkeypatch.setenv("PREFECT_HOME", "")

    home = get_prefect_home()

    assert get_mode(home) == 0o700
    assert os.environ["PREFECT_HOME"] == str(home)
