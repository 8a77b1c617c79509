"""From each released file format to the present one. Nothing else knows what an older file meant.

To add a format, raise `FORMAT`, write a function like `_from_format_1`, call it from `migrate`,
and add samples to tests/data/formats/. What is malformed is left for the reader to refuse.
"""

from collections.abc import MutableMapping
from contextlib import suppress
from typing import Any

from pendula.control.values import CONTROL_VALUE_NAMES
from pendula.errors import InputError
from pendula.model.followers import formulas_among
from pendula.model.formulas import names_of
from pendula.model.slips import MEASURED_KEYS, as_product
from pendula.model.spec import SystemSpec, read_spec
from pendula.model.validation import check_weight
from pendula.model.values import Number, read_number

FileTable = MutableMapping[str, Any]  # a whole file, or one of its tables

FORMAT = 2

_FORMAT_KEY = Number("format", FORMAT, "", least=1, whole=True)

# What format 1 assumed or stored.
_FORMAT_1_MAP_STEP = 0.005  # s
_FORMAT_1_CONTACT_KEY = "#contact"
_FORMAT_1_CLOSED_PREFIX = "#closed "


def migrate(document: FileTable) -> None:
    """Change a file's `document` in place, so that the present format reads it as its own did.

    A file that names no format has the present one.
    """
    version = _FORMAT_KEY.read(document.get("format", FORMAT))
    if version > FORMAT:
        raise InputError(
            f"The file has format {version}, newer than this Pendula knows ({FORMAT}). "
            "Upgrade Pendula."
        )
    if version < 2:
        _from_format_1(document)


def _from_format_1(document: FileTable) -> None:
    """Change a file's tables in place, from format 1 to format 2."""
    _keep_map_steps(_table_in(document, "map"))
    system = _table_in(document, "system")
    if system:
        _keep_constants(_table_in(document, "values"))
    spec = _format_1_spec(system, _table_in(document, "values"))
    if spec:
        _keep_products(system)
        _keep_changing_masses(system, spec)
        _keep_weight(system, spec)
    state = _table_in(_table_in(document, "snapshot"), "state")
    _forget_closed_contacts(state, spec)
    document["format"] = 2


def _table_in(document: FileTable, key: str) -> FileTable:
    """Give the table under a key, or an empty one if it is missing or malformed."""
    table = document.get(key)
    if isinstance(table, MutableMapping):
        return table
    return {}


def _keep_map_steps(settings: FileTable) -> None:
    """Leave [map] only the one of `dt` and `tolerance` that format 1 used.

    It stored both, and a tolerance of "none" asked for fixed steps.
    """
    if "tolerance" not in settings:
        return
    if str(settings["tolerance"]).strip().lower() in ("none", ""):
        del settings["tolerance"]
        settings.setdefault("dt", _FORMAT_1_MAP_STEP)
    else:
        settings.pop("dt", None)


def _keep_constants(values: FileTable) -> None:
    """Work out each value that would now follow another. In format 1, its e was always Euler's."""
    for name, text in formulas_among(values, values).items():
        with suppress(InputError):
            values[name] = read_number(text)


def _format_1_spec(system: FileTable, values: FileTable) -> SystemSpec | None:
    """Read [system] as format 1 meant it. Gives None if there is none, or it is malformed."""
    bodies = system.get("bodies", [])
    if not system or not isinstance(bodies, list):
        return None
    if not all(isinstance(body, MutableMapping) for body in bodies):
        return None
    if bodies:  # a mass that changes must now name its exhaust
        system = {**system, "bodies": [{"exhaust": "lossless", **body} for body in bodies]}
    own_values = dict(values)
    if system.get("inputs"):  # the controller's values are not the system's
        own_values = {
            name: value for name, value in values.items() if name not in CONTROL_VALUE_NAMES
        }
    try:
        return read_spec(system, own_values)
    except InputError:
        return None


def _keep_products(system: FileTable) -> None:
    """Write each size in a `system` such as "2 m" as the product that it was in format 1."""
    for piece in (*system.get("bodies", []), *system.get("scenery", [])):
        for key in MEASURED_KEYS:
            given = piece.get(key)
            if isinstance(given, list):
                products: object = list(map(as_product, given))
            else:
                products = as_product(given)
            if products != given:
                piece[key] = products


def _keep_changing_masses(system: FileTable, spec: SystemSpec) -> None:
    """Give each body whose mass changes the exhaust that format 1 implied.

    There, such a mass obeyed Lagrange's equations as they stand. For one that changes with time
    alone, that is an exhaust which is still: the mass that leaves is at rest in the world.
    `system` is the file's [system], which is changed in place, and `spec` is that table as read.
    """
    if spec.form != "bodies":
        return
    for body, piece in zip(system.get("bodies", []), spec.pieces, strict=True):
        changes_with = names_of([piece.mass]) & {"t", *spec.variables}
        if changes_with == {"t"}:
            body.setdefault("exhaust", "still")
        elif changes_with:
            body.setdefault("exhaust", "lossless")


def _keep_weight(system: FileTable, spec: SystemSpec) -> None:
    """Ask for gravity where it is now in doubt. In format 1, bodies always had weight from g."""
    try:
        check_weight(spec)
    except InputError:
        system["gravity"] = True


def _forget_closed_contacts(state: FileTable, spec: SystemSpec | None) -> None:
    """Drop format 1's record of closed contacts from a snapshot, so that they are found afresh.

    `state` is the file's [snapshot.state], which is changed in place. `spec` is its [system] as
    read, or None if it has none.
    """
    state.pop(_FORMAT_1_CONTACT_KEY, None)
    if spec:
        for contact in spec.contacts.values():  # what was one rounded corner is now its faces
            state.pop(f"{_FORMAT_1_CLOSED_PREFIX}{contact.corner}", None)
