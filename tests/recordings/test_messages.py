"""A message names a setting as the front end that shows it does."""

import io
import zipfile

import pytest

import pendula
from pendula.cli.options import as_flag
from pendula.errors import spelled

NO_CLOCK = "y,x\n5,0.1\n6,0.2\n4,0.3\n3,0.2\n"
NOT_UNICODE = "Время,Угол\n0.0,1.5\n0.1,1.4\n0.2,1.3\n".encode("cp1251")


def test_one_fault_names_an_argument_in_python_and_a_flag_in_a_command(cli, saved):
    path = saved(NO_CLOCK)
    with pytest.raises(pendula.InputError) as caught:
        pendula.load("pendulum").fit(path, {"x": "theta"}, "l")
    assert "Name the time with `time_column`" in str(caught.value)
    assert "--" not in str(caught.value).replace(str(path), "")

    outcome = cli("fit", "pendulum", path, "--match", "x=theta", "--free", "l")
    assert outcome.code == 2
    assert "Name the time with --time-column" in outcome.stderr
    assert "time_column" not in outcome.stderr


def test_a_fault_keeps_its_setting_behind_the_name_of_its_file(cli, saved):
    path = saved(NOT_UNICODE)
    with pytest.raises(pendula.InputError, match=r"recording\.csv: .* with `encoding`"):
        pendula.read_data(path, encoding="utf-8")
    assert "with --encoding" in cli("data", path, "--encoding", "utf-8").stderr


def test_a_notice_keeps_its_setting_behind_the_label_of_its_table(cli, saved, read):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.csv", NOT_UNICODE)
        archive.writestr("b.csv", "t,x\n0,1\n1,2\n2,3\n")
    path = saved(buffer.getvalue(), "both.zip")

    (notice,) = read(buffer.getvalue()).notices
    assert notice.startswith("a: ")
    assert "another with --encoding" in spelled(notice, as_flag)
    with pytest.warns(pendula.PendulaWarning, match="another with `encoding`"):
        pendula.read_data(path)
    assert "another with --encoding" in cli("data", path).stderr
