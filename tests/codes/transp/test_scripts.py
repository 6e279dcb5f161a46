"""The container profile, against a script that stands in for the container: TRANSP itself is licensed."""

import pytest

from codes.protocol import Engine
from connectors.errors import NeedsPersonError, PermanentError
from tests.codes.transp.shots import Run

CONTAINER = """\
[ "$1 $2 $4" = "run --app my image.sif" ] || exit 99
app=$3
shift 4
echo "$app $*" >>steps
case $app in
pretr) cat >given ;;
trdat) echo ' tokamak ????'; {trdat} ;;
transp) {transp} ;;
finishup) mkdir "$RESULTDIR/D3D.00" && mv made "$RESULTDIR/D3D.00/$1.CDF" ;;
esac
"""
SUCCESS = 'intershot-powerbalance "$1" && mv "$1.CDF" made && echo " TERMINATE THE RUN (NORMAL EXIT)"'
ABORT = (
    "echo ' ?nubeam: beam 2 misses the plasma'; seq 500; echo ' TRANSP ABORTR SUBROUTINE CALLED'; "
    "seq 40 | sed 's/^/#frame /'"
)


def in_container(folder, trdat="true", transp=SUCCESS):
    (folder / "singularity").write_text(CONTAINER.format(trdat=trdat, transp=transp))
    options = {"profile": "container", "image": "my image.sif", "device": "d3d"}
    engine = Engine(name="TRANSP", command=("sh", str(folder / "singularity"), "run"), options=options)
    return Run(context={"engine": engine}, end_s=0.3).result(folder)


def test_the_container_profile_runs_each_app_in_turn_and_finds_the_result(tmp_path):
    assert ".TRANSP_OUT:TE" in in_container(tmp_path).nodes
    assert (tmp_path / "186610A01/given").read_text().split() == ["00", "Y", "Intershot", "x"]
    assert "RESULTDIR=" in (tmp_path / "186610A01/transp-bashrc").read_text()
    assert (tmp_path / "186610A01/steps").read_text().replace("186610A01", "ID").splitlines() == [
        "pretr D3D ID",
        "trdat D3D ID w q",
        "link ID",
        "transp ID",
        "trlook D3D ID",
        "finishup ID",
    ]


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ({"trdat": "echo ' ?TER: x axis is not monotonic'; seq 50"}, r"\?TER: x axis.*trdat refused"),
        ({"transp": ABORT}, r"beam 2 misses the plasma.*ABORTR SUBROUTINE CALLED$"),
        ({"transp": "echo 'Segmentation fault'; exit 139"}, "exit status 139.*Segmentation fault"),
    ],
)
def test_a_failure_shows_its_cause_from_the_log(steps, cause, tmp_path):
    with pytest.raises(PermanentError, match=f"(?s){cause}") as failure:
        in_container(tmp_path, **steps)
    assert len(str(failure.value).splitlines()) < 15
    assert "trlook" not in (tmp_path / "186610A01/steps").read_text()


@pytest.mark.parametrize("options", [{"profile": "container"}, {"profile": "docker"}, {"imgae": "x"}])
def test_mistaken_engine_options_are_refused(options):
    with pytest.raises(NeedsPersonError, match="facility file"):
        Run(context={"engine": Engine(name="TRANSP", options=options)})
