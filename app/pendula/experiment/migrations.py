"""From each released file format to the present one. Nothing else needs to know what an older file meant."""

from collections.abc import MutableMapping
from typing import Any

from pendula.control.values import CONTROL_VALUE_NAMES
from pendula.errors import InputError
from pendula.model.formulas import names_of
from pendula.model.spec import SystemSpec
from pendula.model.validation import check_weight
from pendula.model.values import Number

Document = MutableMapping[str, Any]

FORMAT = 2

_FORMAT = Number("format", FORMAT, "", least=1, whole=True)


def migrate(document: Document) -> None:
    """Changes a file's tables in place, so that they mean in the present format what they meant in their own.

    A file that names no format has the present one. What is malformed is left for the reader to refuse.
    """
    version = _FORMAT.read(document.get("format", FORMAT))
    if version > FORMAT:
        raise InputError(
            f"The file has format {version}, newer than this Pendula knows ({FORMAT}). Upgrade Pendula."
        )
    if version == 1:
        _keep_steps(_table(document, "map"))
        system, state = _table(document, "system"), _table(_table(document, "snapshot"), "state")
        state.pop("#contact", None)  # closed contacts are found afresh
        if spec := _spec_of(system, _table(document, "values")):
            _keep_masses(system, spec)
            for (
                contact
            ) in spec.contacts.values():  # and so are the faces of what was one rounded corner
                state.pop(f"#closed {contact.corner}", None)
        document["format"] = 2


def _table(document: Document, key: str) -> Document:
    found = document.get(key)
    return found if isinstance(found, MutableMapping) else {}


def _keep_steps(settings: Document) -> None:
    """In format 1 a map had a dt beside its tolerance, and a tolerance of "none" asked for fixed steps."""
    if "tolerance" not in settings:
        return
    if str(settings["tolerance"]).strip().lower() in ("none", ""):
        del settings["tolerance"]
        settings.setdefault("dt", 0.005)
    else:
        settings.pop("dt", None)


def _spec_of(system: Document, values: Document) -> SystemSpec | None:
    """As format 1 meant it, unless there is none or it is malformed."""
    bodies = system.get("bodies", [])
    if not (
        system
        and isinstance(bodies, list)
        and all(isinstance(body, MutableMapping) for body in bodies)
    ):
        return None
    table = (
        {**system, "bodies": [{"exhaust": "lossless", **body} for body in bodies]}
        if bodies
        else system
    )
    own = {
        name: each
        for name, each in values.items()
        if not (system.get("inputs") and name in CONTROL_VALUE_NAMES)
    }
    try:
        return SystemSpec(table, own)
    except InputError:
        return None


def _keep_masses(system: Document, spec: SystemSpec) -> None:
    """In format 1 bodies always had weight from g, and a mass that changed obeyed Lagrange's equations as they stand.

    For a mass that changes with time alone, that is an exhaust which is still.
    """
    for body, piece in zip(system.get("bodies", []), spec.pieces, strict=True):
        if spec.form == "bodies" and (moving := names_of([piece.mass]) & {"t", *spec.variables}):
            body.setdefault("exhaust", "still" if moving == {"t"} else "lossless")
    try:
        check_weight(spec)
    except InputError:
        system["gravity"] = True
