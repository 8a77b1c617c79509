"""Exit 2 and one message that names the cause, before any work is done."""

import io
import shlex

import pytest
from PIL import Image

RUN = "run double-pendulum --time 1"
MAP = "map phase-map -o a.npy"
SURFACE = "run landscape --time 1 --set surface="
SCENE = 'scene = "chain"\n'


@pytest.fixture
def refusal(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def message(command):
        before = list(tmp_path.iterdir())
        code, stdout, stderr = cli(*shlex.split(command))
        assert (code, stdout, len(stderr.splitlines())) == (2, "", 1), stderr
        assert list(tmp_path.iterdir()) == before
        return stderr

    return message


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run duoble-pendulum --time 1", "Did you mean 'double-pendulum'"),
        ("run chain:nothing --time 1", "Unknown preset of chain 'nothing'"),
        ("run missing.toml --time 1", "Cannot read missing.toml"),
        ("run . --time 1", "Cannot read ."),
        ("lisst", "Did you mean 'list'"),
        (f"{RUN} --set thetta1=1", "Did you mean 'theta1'"),
        (f"{RUN} --set m1", "NAME=VALUE"),
        (f"{RUN} --set m1=", "m1: "),
        (f"{RUN} --set m1=0", "m1: '0'"),
        (f"{RUN} --set l2=-1", "l2: '-1'"),
        (f"{RUN} --set g=NaN", "g: 'NaN'"),
        (f"{RUN} --set g=strong", "g: 'strong'"),
        (f"{RUN} --set m1=1,500", "'1,500' can be read two ways"),
        (f"{RUN} --set m1=9^9^9", "limit"),
        (f"{RUN} --set theta1_dot=1e200", "start"),
        (f"{RUN} --set m1=m2=3", "m1: 'm2=3'"),
        (f"{RUN} --integrator rk5", "Did you mean 'rk4'"),
        (f"{RUN} --dt 0", "dt: '0'"),
        (f"{RUN} --tolerance -1", "tolerance: '-1'"),
        (f"{RUN} --every 0", "every: '0'"),
        (f"{RUN} --every 1e-8", "100 million rows"),
        (f"{RUN} --stats", "needs -o"),
        ("run chain --time -1", "time: '-1'"),
        ("run chain --time 1e9 --every 100 -o missing/a.csv", "Cannot write"),
        ("run chain --time 1 --set links=13", "at most 12"),
        ("run chain --time 1 --set theta4=1", "Unknown value 'theta4'"),
        ("run cart-pole --time 1 --set x=3", "off the rail"),
        ("run cart-pole --time 1 --set delay=100", "delay: the limit"),
        ("run cart-pole --time 1 --set lqr_q=1,2", "lqr_q: "),
        ("run cart-pole --time 1 --set controller=lrq", "Did you mean 'lqr'"),
        (f"{SURFACE}x+", "surface: "),
        (f"{SURFACE}1/2x", "(1/2)*x"),
        (f"{SURFACE}x*t", "'t' cannot be used"),
        (f"{SURFACE}log(-x)", "outside the domain"),
        (f"{SURFACE}x*9^9^9", "limit"),
        (f"{SURFACE}{'x+' * 2000}x", "limit is 4,000"),
        (f"{SURFACE}{'(' * 51}x{')' * 51}", "limit is 50"),
        ("shot chain --size 8193x10 -o a.png", "8,192"),
        ("shot chain --size big -o a.png", "size: 'big'"),
        ("shot chain --time -1 -o a.png", "time: '-1'"),
        ("shot chain -o a.jpg", ".png"),
        ("shot chain -o missing/a.png", "Cannot write"),
        (f"{MAP} --size 65537", "65,536"),
        (f"{MAP} --size 0", "size: "),
        (f"{MAP} --x thetta1=0:1", "Did you mean 'theta1'"),
        (f"{MAP} --x theta1=1", "NAME=A:B"),
        (f"{MAP} --x theta2=0:1", "axes must differ"),
        (f"{MAP} --x m1=-1:1", "m1: "),
        (f"{MAP} --measure flop", "Did you mean 'flip'"),
        (f"{MAP} --measure value:thetta2", "Did you mean 'theta2'"),
        (f"{MAP} --backend cuda", "backend: "),
        (f"{MAP} --threads 0", "threads: '0'"),
        (f"{MAP} -o a.txt", ".npy"),
        (f"{MAP} -o missing/a.png", "Cannot write"),
    ],
    ids=lambda text: text[:60],
)
def test_a_bad_command(refusal, command, words):
    assert words in refusal(command)


def foreign_picture():
    Image.new("RGB", (2, 2)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "names no scene"),
        (f"format = 3\n{SCENE}[novelty]", "format 3, newer"),
        ('scene = "chian"', "Did you mean 'chain'"),
        (f"{SCENE}[value]", "Did you mean 'values'"),
        (f"{SCENE}values = 3", "must be a table"),
        (f"{SCENE}[values]\ntheta1 = 120deg", "line 3"),
        (f"{SCENE}[values]\nm1 = 0,5", "m1 = 0,5"),
        (f"{SCENE}[values]\nm1 = 1\nm1 = 2\n", "line 4"),
        (f"{SCENE}[values]\nm1 = nan", "m1: 'nan'"),
        (f"{SCENE}[values]\nm1 = true", "m1: "),
        (f"{SCENE}[values]\nm1 = 0x{'f' * 5000}", "limit"),
        (f"{SCENE}[values]\nm1 = \"__import__('os').mkdir('ran')\"", "m1: "),
        (f"{SCENE}[run]\nintegrater = 'rk4'", "Did you mean 'integrator'"),
        (f"{SCENE}[snapshot]\ntime = 1", "[snapshot] must hold"),
        (f"{SCENE}[snapshot]\ntime = 0\nstate = {{x = 1}}", "does not fit"),
        (f"{SCENE}title = {'[' * 5000}", "nested too deeply"),
        (SCENE + "#" * 1_000_000, "1 MB"),
        (b"\x81\x8d\xff", "not text"),
        (foreign_picture(), "holds no experiment"),
        (foreign_picture()[:20], "damaged"),
    ],
    ids=lambda text: ascii(text[-24:]),
)
def test_a_bad_file(refusal, tmp_path, content, words):
    (tmp_path / "a.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    assert words in refusal("run a.toml --time 1")


@pytest.mark.parametrize(
    ("command", "words"), [("run chain", "--time"), (f"{RUN} --evry 1", "--every")]
)
def test_a_missing_or_unknown_flag(cli, command, words):
    code, stdout, stderr = cli(*command.split())
    assert (code, stdout) == (2, "")
    assert words in stderr.splitlines()[-1]
