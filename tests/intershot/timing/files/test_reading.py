import csv
from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connectors.errors import PermanentError
from intershot.timing.files import cells
from intershot.timing.files.reading import read_file
from intershot.timing.files.values import Conventions
from intershot.timing.files.writing import write_rows
from intershot.timing.selection import SHARES
from tests.timings import HEADER, campaign, read, saved

CLEAN = f"{HEADER}\n186610,transp,write_back,150.5\n186610,transp,compute,2400\n"


def exported(records, path):
    with path.open("wb") as file:
        write_rows(records.select(every_kind=True).rows(), file, path.suffix[1:])
    return path


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").upper(),
        "sep=;\n" + CLEAN.replace(",", ";").replace("150.5", "150,5").replace("2400", "2.400"),
        CLEAN.replace("2400", '"2,400"').replace("186610", '"186,610"'),
        CLEAN.replace("2400", "2\xa0400 s").replace("186610", "186610.0").replace("write_back", "Write back"),
        CLEAN.replace("2400", "2.4E+03").replace("186610", "1.86610E+05"),
        f"Timings, spring\n\n{CLEAN},,,\n  \n# the end\n{HEADER}\n",
        CLEAN.replace("seconds\n", "seconds (s)\n,,,s\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",1.000\n").replace("1.000", "run", 1),
        'note,Seconds,stage,analysis,shot\n"a\nb",150.5,write-back,transp,186610\né,2400,compute,Transp,186610'.encode(
            "cp1252"
        ),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_rows(tmp_path, text):
    pd.testing.assert_frame_equal(read(tmp_path, text).rows(), read(tmp_path, CLEAN).rows())


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("2,a,ship,-1", "seconds '-1' is not a number"),
        ("2,a,ship,NaN", "seconds 'NaN' is not a number"),
        ("2,a,ship,1e99", "more than three years"),
        ("2,a,ship", "seconds is empty"),
        ("2,a,ship,1,5", "more cells than the header"),
        ('2,a,ship,"1,5"', "does not have the file's decimal point"),
        ('2,"a,ship,1\n3,a,ship,1', "is empty"),
        ("2,a,lunch,1", "stage 'lunch' is not one of"),
        ("2,,ship,1", "analysis is empty"),
        ("2.5,a,ship,1", "shot '2.5' is not a whole number"),
        ("1.87E+05,a,ship,1", "is not a whole number"),
        ("Total,,,2550.5", "shot|analysis"),
        ("186610,transp,compute,7", "compute on line 4 already"),
    ],
)
def test_a_bad_row_names_its_line(tmp_path, row, fault):
    with pytest.raises(PermanentError, match=f"timings.csv, line 6: .*({fault})"):
        read(tmp_path, f"A title\n{CLEAN}\n{row}\n")


@pytest.mark.parametrize(
    ("content", "name", "fault"),
    [
        ("", "a.csv", "no header"),
        (CLEAN.encode("utf-16"), "a.csv", "not CSV UTF-8"),
        (HEADER, "a.csv", "no rows"),
        ("shot,stage,seconds\n1,ship,2", "a.csv", "no column analysis"),
        (f"{HEADER},Seconds\n1,a,ship,2,3", "a.csv", "seconds twice"),
        (f"{HEADER}\n1,é,ship,2".encode("cp1252"), "a.csv", "line 2: .* not UTF-8"),
        (f"{HEADER},state\n1,a,ship,2,failed\n1,a,compute,2,", "a.csv", "line 3: state"),
        (CLEAN, "a.parquet", "not a Parquet table"),
    ],
)
def test_a_file_that_is_no_table_of_timings_says_why(tmp_path, content, name, fault):
    with pytest.raises(PermanentError, match=fault):
        read_file(saved(tmp_path, content, name))


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "MOST_ROWS", 1)
    with pytest.raises(PermanentError, match="more than 1 rows"):
        read(tmp_path, CLEAN)


def test_a_number_that_could_be_either_needs_its_decimal_mark_named(tmp_path):
    text = "shot;analysis;stage;seconds\n1;a;ship;150\n1;a;compute;2.400"
    with pytest.raises(PermanentError, match=r"line 3: .*--decimal"):
        read(tmp_path, text)
    for decimal, compute_s in (("point", 2.4), ("comma", 2400)):
        assert read(tmp_path, text, Conventions(decimal=decimal)).runs["compute_s"].item() == compute_s


@pytest.mark.parametrize(
    "start",
    [
        "2009-03-17 10:30",
        "2009-03-17T17:30:00Z",
        "2009-03-17T18:30:00+01:00",
        "3/17/2009 10:30 AM",
        "17/03/09 10:30",
        "17.03.2009 10:30:00",
        "2009/03/17 10:30",
        "17 Mar 2009 17:30 UTC",
        "39889.4375",
        "1237311000",
    ],
)
def test_a_time_is_read_however_it_is_written(tmp_path, start):
    records = read(tmp_path, f"{HEADER},start\n1,a,ship,1,{start}", Conventions(zone="America/Los_Angeles"))
    assert records.runs["ready_at"].item() == datetime(2009, 3, 17, 17, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "start", ["10:30", "150", "March", "2009-02-30", "3/4/2009", "17 Mar 2009 10:30 CST"]
)
def test_a_time_that_is_partial_or_could_be_another_is_refused(tmp_path, start):
    with pytest.raises(PermanentError, match="line 2: start"):
        read(tmp_path, f"{HEADER},start\n1,a,ship,1,{start}")


def test_one_date_shows_the_order_of_all(tmp_path):
    runs = read(tmp_path, f"{HEADER},start\n1,a,ship,1,3/4/2009\n2,a,ship,1,13/4/2009").runs
    assert list(runs["day"].dt.month) == [4, 4]


def test_a_runs_site_is_where_it_computed(tmp_path):
    text = (
        f"{HEADER},site\n1,a,compute,1,NERSC\n1,a,write_back,1,GA\n2,a,compute,1,nersc\n3,a,compute,1,NERSC"
    )
    runs = read(tmp_path, text).runs
    assert (list(runs["site"]), runs["moved"].any()) == (["NERSC"] * 3, False)


@pytest.mark.parametrize("name", ["export.csv", "export.parquet"])
def test_an_export_reads_back_as_the_same_runs(tmp_path, name):
    records = campaign(100)
    pd.testing.assert_frame_equal(read_file(exported(records, tmp_path / name)).runs, records.runs)


names = st.from_regex(r"[a-z=+@'\"é,;0-9-][a-z=+@'\"é,;0-9 ()-]{0,8}[a-z0-9)]", fullmatch=True)


@settings(max_examples=15)
@given(
    st.dictionaries(
        st.tuples(st.integers(1, 2**31 - 1), names, st.sampled_from(SHARES)), st.floats(0, 1e7), min_size=1
    )
)
def test_any_rows_survive_an_export_and_stay_text_in_a_spreadsheet(tmp_path, given_rows):
    with (path := tmp_path / "any.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [(shot, f"'{name}", stage, abs(s)) for (shot, name, stage), s in given_rows.items()]
        csv.writer(file).writerows([HEADER.split(","), *rows])
    export = exported(read_file(path), tmp_path / "export.csv")
    again = read_file(export).select().rows()
    assert {(row.shot, row.analysis, row.stage): row.seconds for row in again.itertuples()} == given_rows
    for row in csv.DictReader(export.read_text(encoding="utf-8").splitlines()):
        assert row["analysis"][0] not in "=+-@"
        assert not row["analysis"].isdigit()
