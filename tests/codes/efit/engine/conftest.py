import pytest

from codes.efit.engine.library import Library
from codes.efit.formats.kfile import read_kfile


@pytest.fixture(autouse=True)
def _own_cache_and_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def link(data):
    return data / "efit/machines/DIII-D"


@pytest.fixture(scope="session")
def library(link):
    return Library(str(link), 65, 65)


@pytest.fixture(scope="session")
def kfile(data):
    groups = read_kfile((data / "efit/diiid_186610_magnetics/k186610.02600").read_bytes())
    return {name: groups[name] for name in ("in1", "inwant")}
