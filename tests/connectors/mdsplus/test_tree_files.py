import pytest

from connectors.errors import PermanentError
from connectors.mdsplus.tree_files import pulse_files, stems


def make(folder, stem):
    folder.mkdir(parents=True)
    paths = [folder / f"{stem}.{ending}" for ending in ("tree", "characteristics", "datafile")]
    for path in paths:
        path.touch()
    return {path.name: path for path in paths}


def test_masks_stand_for_the_tree_and_the_shots_digits(tmp_path):
    files = make(tmp_path / "d3d" / "0018" / "66", "d3d_186610")
    assert pulse_files("D3D", 186610, f"atlas::/old; {tmp_path}/new/~t; {tmp_path}/~t/~h~g~f~e/~d~c") == files


def test_a_path_may_name_a_host_the_files_or_a_model():
    assert stems("D3D", 7, "atlas::; atlas::/t/~a/; /t/~n/all+") == ["atlas::/t/7/d3d_007", "/t/d3d_007/all"]
    assert stems("D3D", -1, "/t/~b~a") == ["/t/XX/d3d_model"]


def test_the_trees_own_variable_comes_before_the_default(tmp_path, monkeypatch):
    monkeypatch.setenv("default_tree_path", f"{tmp_path}/default")
    default, own = make(tmp_path / "default", "raw_007"), make(tmp_path / "own", "raw_007")
    assert pulse_files("raw", 7) == default
    monkeypatch.setenv("raw_path", f"{tmp_path}/own")
    assert pulse_files("raw", 7) == own


def test_a_pulse_with_a_file_missing_is_an_error(tmp_path):
    make(tmp_path / "raw", "raw_007")["raw_007.datafile"].unlink()
    with pytest.raises(PermanentError, match=r"no raw_007\.datafile in"):
        pulse_files("raw", 7, f"{tmp_path}/~t")
