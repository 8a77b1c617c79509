import codecs
from dataclasses import replace

import numpy as np
import pytest

from pendula import InputError
from pendula.experiment.document import dump, parse
from pendula.experiment.experiment import Experiment, Snapshot
from pendula.experiment.file_contents import decode

WESTERN = ["", "#°", "# ²", "# µ\n", 'title = "Größe ± 3 €"', "#" + "x" * 300_000 + "°"]
OTHERS = ["# θ₁ ω 🙂", "# маятник" * 20, "# " + "双摆的运动是混沌的" * 5]
UNICODE = [(b"", "utf-8"), (b"", "utf-16-le"), (b"", "utf-16-be"), (codecs.BOM_UTF8, "utf-8")]
UNICODE += [(codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be")]


@pytest.mark.parametrize(("mark", "encoding"), [*UNICODE, (b"", "cp1252")])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_short_and_long_files_are_read_in_every_encoding(mark, encoding, newline):
    for rest in WESTERN if encoding == "cp1252" else WESTERN + OTHERS:
        text = f'scene="chain"\n{rest}'
        assert decode(mark + text.replace("\n", newline).encode(encoding)) == text


def test_what_is_not_text_is_refused():
    with pytest.raises(InputError, match="not text"):
        decode(np.random.default_rng(0).bytes(500))


def test_floats_and_any_character_survive_saving():
    numbers = np.frombuffer(np.random.default_rng(0).bytes(4000))
    state = {
        f"#n {i}": x
        for i, x in enumerate([*numbers[np.isfinite(numbers)], 5e-324, -0.0, 1e22, 0.1 + 0.2])
    }
    title = f"a{''.join(map(chr, range(300)))}z"
    again = parse(dump(replace(Experiment.of("chain"), title=title, snapshot=Snapshot(1.0, state))))
    assert again.title == title
    assert [x.hex() for x in again.snapshot.state.values()] == [
        float(x).hex() for x in state.values()
    ]
