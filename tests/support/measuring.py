"""What the benchmarks share."""

import sys


def report(what, figure, target=""):
    print(f"  {what:<52} {figure:<34} {target}".rstrip(), flush=True)


def run_sections(*all_sections):
    """Those named on the command line, or else all."""
    sections = {each.__name__: each for each in all_sections}
    if not sections.keys() >= set(sys.argv[1:]):
        sys.exit(f"The sections are: {', '.join(sections)}.")
    for name in sys.argv[1:] or sections:
        print(f"\n{name}: {sections[name].__doc__}", flush=True)
        sections[name]()
