"""For whoever edits an experiment's text: where an error is, and changes that keep their comments."""

import re
from contextlib import suppress

import tomlkit

from pendula.errors import FormulaError, InputError
from pendula.simulation.document import as_tables, dump, parse
from pendula.simulation.experiment import Experiment
from pendula.simulation.text import as_toml

_TABLES = ("values", "run", "map", "view")


def rewritten(text: str, experiment: Experiment) -> str:
    """The text with just those lines changed in which the experiment differs. Failing that, a fresh file."""
    wanted = as_tables(experiment)
    with suppress(InputError, tomlkit.exceptions.TOMLKitError):
        document, had = tomlkit.parse(as_toml(text)), as_tables(parse(text))
        for name in _TABLES:
            for key in had[name].keys() - wanted[name].keys():
                document.get(name, {}).pop(key, None)
            for key, value in wanted[name].items():
                if value != had[name].get(key):
                    document.setdefault(name, tomlkit.table())[key] = value
        document.pop("snapshot", None)
        document.update({key: wanted[key] for key in wanted.keys() & {"snapshot"}})
        result = parse(text := tomlkit.dumps(document))
        is_same_scene = result.scene is experiment.scene or (
            experiment.scene.spec is not None and result.scene.spec == experiment.scene.spec
        )
        if is_same_scene and all(as_tables(result)[name] == wanted[name] for name in _TABLES):
            return text
    return dump(experiment)


def with_edits(text: str, before: Experiment, after: Experiment) -> str:
    """The text with the changes between two experiments, if it can take them. It may have changes of its own."""
    if before.scene is not after.scene or before == after:
        return text
    edits = {
        table: {key: value for key, value in after.table(table).items() if value != before.table(table).get(key)}
        for table in _TABLES
    }
    try:
        own = parse(text)
        edits["values"] = {key: value for key, value in edits["values"].items() if key in own.values}
        return rewritten(text, own.changed(**edits))
    except InputError:
        return text


def culprit(text: str, error: InputError) -> range:
    """The characters that an error is about, as nearly as can be told. Empty if it is about none."""
    message = str(error)
    if isinstance(error, FormulaError):
        for quote in "\"'":
            if (start := text.find(quote + error.formula + quote) + 1) > 0:
                first = start + min(error.span.start, len(error.formula) - 1)
                return range(first, max(first + 1, start + error.span.stop))
    if place := re.search(r"\(at line (\d+), column (\d+)\)", message):
        lines = text.split("\n")[: int(place[1])]
        end = len("\n".join(lines))
        return range(max(0, min(end - len(lines[-1]) + int(place[2]) - 1, end - 1)), end)
    if "(at end of document)" in message:
        return range(max(0, len(text.rstrip()) - 1), len(text.rstrip()))
    code = re.sub(r"(?m)#.*$", lambda comment: " " * len(comment[0]), text)
    bodies = [each.start() for each in re.finditer(r"system\.bodies", code)]
    body = re.match(r"body (\d+): ", message)
    start = bodies[int(body[1]) - 1] if body and int(body[1]) <= len(bodies) else 0
    rest = message[body.end() :] if body else message
    keys = re.findall(r"^(\w+):", rest)
    if keys and (line := re.compile(rf"(?m)^[ \t]*{keys[0]}[ \t]*=").search(code, start)):
        start = line.start()
    for word in [*re.findall(r"'([^']+)'", rest)[:1], *keys]:
        if found := re.compile(rf"(?<!\w){re.escape(word)}(?!\w)").search(code, start):
            return range(*found.span())
    return range(0)
