import pytest

from connectors.errors import NeedsPersonError, PermanentError
from intershot.facility.load import FacilityError, load_facility
from tests.facilities import make_facility, write_facility


def faults_of(folder, changes):
    with pytest.raises(FacilityError) as caught:
        make_facility(folder, changes)
    return caught.value.faults


def test_every_fault_is_reported_at_once_under_its_key(tmp_path):
    faults = faults_of(
        tmp_path,
        {
            "cycle_s": -1,
            "colour": "red",
            "mdsplus": {"tree": None},
            "sites": {"near": {"slots": "many", "launcher": {"kind": "direct", "queue": "x"}}},
            "analyses": {
                "first": {"sites": ["near", "moon"], "needs": {"all_of": ["mag"]}, "settings": {"factor": 0}},
                "second": {"setup": {"signal": {"expression": None}}},
                "Third one": {"code": "nope", "tree": "T", "sites": ["near"], "needs": {}},
            },
        },
    )
    assert {fault.split(": ")[0] for fault in faults} == {
        "cycle_s",
        "colour",
        "mdsplus.tree",
        "sites.near.slots",
        "sites.near.launcher.queue",
        "analyses.first.sites[1]",
        "analyses.first.needs.all_of[0]",
        "analyses.first.settings.factor",
        "analyses.second.setup.signal.expression",
        "analyses.Third one",
        "analyses.Third one.code",
        "analyses.Third one.needs",
    }
    assert "analyses.first.sites[1]: 'moon' is not in [sites], which has near, far" in faults


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"analyses": {"first": {"needs": {"optional": ["second"]}}}}, "in a cycle"),
        ({"analyses": {"first": {"needs": {"analyses": ["first"]}}}}, "first → first"),
        ({"analyses": {"first": {"code": "efit"}}}, "[sites.near.engines.efit] is missing"),
        ({"analyses": {"first": {"tree": "raw"}}}, "analyses.first.tree: RAW is the machine's own tree"),
        (
            {"analyses": {"second": {"needs": {"analyses": None, "all_of": ["pulse"]}}}},
            "`needs` does not list",
        ),
        ({"phases": {"thomson": {"ready": None}}}, "phases.thomson: a data phase needs `ready`"),
        ({"shadow": True, "analyses": {"first": {"scratch_tree": "SECOND"}}}, "SECOND is a real result tree"),
        ({"shadow": True, "analyses": {"first": {"scratch_tree": "intershot"}}}, "is the real index tree"),
        ({"mdsplus": {"index_tree": "raw"}}, "mdsplus.index_tree: RAW is the machine's own tree"),
        ({"format": 2}, "format: "),
    ],
)
def test_tables_that_do_not_fit_together_are_refused(tmp_path, changes, words):
    assert words in "\n".join(faults_of(tmp_path, changes))


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"mdsplus": {"servers": {"main": {"address": "alcdata"}}}}, "address: write a name or IPv4 address"),
        ({"mdsplus": {"servers": {"main": {"address": "alcdata:80000"}}}}, "address: a port lies between"),
        ({"mdsplus": {"pulse_range": [5]}}, "mdsplus.pulse_range: the list is too short"),
        ({"mdsplus": {"pulse_range": [5, 5]}}, "then a later last one"),
        ({"events": {"udp_address": "224.0.0.175:4000"}}, "is no event address"),
        ({"phases": {"thomson": {"ready": " "}}}, "phases.thomson.ready: write a TDI expression"),
        ({"home": "~nobody-here/x"}, "home: this machine has no account ~nobody-here"),
        ({"cycle_s": "20m"}, "cycle_s: give a number, with no unit"),
        ({"analyses": {"first": {"sites": "near"}}}, "analyses.first.sites: give a list"),
        ({"sites": {"near": {"launcher": {"account": "m1"}}}}, "sites.near.launcher: give its `kind`"),
        ({"sites": {"near": {"launcher": {"kind": "Slurm"}}}}, "must be one of 'direct', 'slurm'"),
        ({"web": {"url": "intershot.example.org"}}, "web.url: write https://HOST"),
    ],
)
def test_a_slip_is_explained_in_the_files_own_terms(tmp_path, changes, fault):
    [found] = faults_of(tmp_path, changes)
    assert fault in found


@pytest.mark.parametrize("typed", [r"\bt", r"\top.ip", r"\ne", r"data(\rmaxis)", r"2 * \f1a", r"\IP"])
def test_a_node_in_double_quotes_is_not_misread(tmp_path, typed):
    path = write_facility(tmp_path, {"analyses": {"first": {"setup": {"signal": "HERE"}}}})
    path.write_text(path.read_text().replace("HERE", typed))
    with pytest.raises(PermanentError, match="in single quotes"):
        load_facility(path)


def test_a_script_may_have_tabs_and_several_lines(tmp_path):
    script = "\tmodule load efit\n\ttrue"
    facility = make_facility(tmp_path, {"analyses": {"first": {"setup": {"before": script}}}})
    assert facility.analyses["first"].setup.before == script


def test_a_secret_in_the_file_is_refused_without_being_repeated(tmp_path):
    [fault] = faults_of(tmp_path, {"database": {"host": "db", "password": "hunter2"}})
    assert fault.startswith("database.password: a secret stays out")
    assert "hunter2" not in fault


def test_a_secret_is_read_at_each_use(tmp_path, monkeypatch):
    changes = {"database": {"password": {"file": "secret"}}, "airflow": {"password": {"env": "A_SECRET"}}}
    facility = make_facility(tmp_path, changes)
    for secret in ("old", "new"):
        (tmp_path / "secret").write_text(f"{secret}\n")
        assert facility.database.password.read() == secret
    with pytest.raises(NeedsPersonError, match="A_SECRET is not set"):
        facility.airflow.password.read()
    monkeypatch.setenv("A_SECRET", "there")
    assert facility.airflow.password.read() == "there"


def test_a_file_saved_on_windows_gives_the_same_facility(tmp_path):
    path = write_facility(tmp_path)
    clean = load_facility(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_facility(path) == clean
    assert clean.home == tmp_path / "home"


def test_bad_toml_names_its_line(tmp_path):
    (tmp_path / "f.toml").write_text('name = "X"\ncycle_s = = 3\n')
    with pytest.raises(PermanentError, match="line 2"):
        load_facility(tmp_path / "f.toml")


def test_shadow_mode_has_scratch_trees_and_no_events(tmp_path):
    facility = make_facility(tmp_path, {"shadow": True})
    assert (facility.result_tree("first"), facility.index_tree) == ("S_FIRST", "S_INTERSHOT")
    assert facility.result_event("first") is None
