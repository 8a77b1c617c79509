"""A figure carries its experiment, and one that does not gets a clear message."""

import io
import subprocess
import sys

import pytest
from pypdf import PdfWriter

from pendula.errors import InputError
from pendula.experiment.document import dump
from pendula.export.figures import save_figure
from pendula.files.output import FIGURE
from pendula.files.sources import open_source
from pendula.plots.plot import Plot, Quantity

X = Quantity("x", "m")
Y = Quantity("y", "m")


@pytest.fixture
def drawn(tmp_path):
    def draw(plot, kind):
        path = tmp_path / f"a{kind}"
        save_figure(path, plot, "", (700, 500), open_source("chain"))
        return path

    return draw


@pytest.mark.parametrize("kind", FIGURE.suffixes)
def test_a_figure_holds_its_whole_experiment(tmp_path, kind):
    experiment = open_source("chain").changed(
        {"m1": 1 / 3}, view={"caption": "a\r\n\0 <&> ]]> -- \uffff θ 😀 \\ '\""}
    )
    save_figure(tmp_path / f"a{kind}", Plot(X, Y, []), "", (300, 200), experiment)
    assert dump(open_source(tmp_path / f"a{kind}")) == dump(experiment)


def test_a_strangers_figure_or_a_damaged_one_gets_a_clear_message(drawn, tmp_path, monkeypatch):
    svg, pdf = (drawn(Plot(X, Y, []), kind).read_bytes() for kind in (".svg", ".pdf"))
    (other := tmp_path / "other.toml").write_text('scene = "chain"', "utf-8")
    entity = f'<!DOCTYPE svg [<!ENTITY e SYSTEM "{other.as_uri()}">]><svg xmlns="http://purl.org/dc/elements/1.1/">'
    blank = PdfWriter()
    blank.add_blank_page(10, 10)
    blank.write(strange := io.BytesIO())
    monkeypatch.setattr("pendula.files.pictures.MAX_PDF_BYTES", len(pdf))
    for data, words in (
        (b'<svg xmlns="http://www.w3.org/2000/svg"/>', "holds no experiment"),
        (
            f"{entity}<description># Pendula experiment\n&e;</description></svg>".encode(),
            "holds no experiment",
        ),
        (strange.getvalue(), "holds no experiment"),
        (svg[:900], "damaged"),
        (svg.replace(b"utf-8", b"utf-9", 1), "damaged"),
        (pdf[:900], "damaged"),
        (pdf + b"\n", "limit of 500 MB"),
    ):
        (tmp_path / "bad").write_bytes(data)
        with pytest.raises(InputError, match=words):
            open_source(tmp_path / "bad")


def test_matplotlib_is_not_loaded_until_a_figure_is_drawn():
    code = "import sys, pendula.export.figures, pendula.export.film; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
