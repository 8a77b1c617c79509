from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
SYSTEMS = DATA / "systems"
MECHANISMS = DATA / "mechanisms"
MEASURED = ROOT.parent / "shared" / "measured"  # other people's recordings, which may be absent
CASES = DATA / "cases"  # systems on which a cheap method goes wrong
