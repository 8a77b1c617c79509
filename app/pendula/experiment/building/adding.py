"""Adding one part to an experiment's text."""

import tomllib
from typing import NamedTuple

import tomlkit

from pendula.errors import InputError, quoted
from pendula.experiment.building.insertion import with_key_in_body, with_keys, with_table
from pendula.experiment.building.parts import PartWriter
from pendula.experiment.building.sites import Site, StartPose
from pendula.experiment.document import as_toml, dump, parse
from pendula.experiment.editing import with_lost_comments
from pendula.experiment.experiment import Experiment

KINDS = ("pendulum", "slider", "wheel", "spring", "string", "mass")
CONNECTIONS = ("spring", "string")  # the kinds that have two ends
LQR_IS_OFF = "LQR is now off, since its settings do not suit the system with this part."
BUILT_IN = (
    "This scene is built in, so it takes no parts. "
    "Open one from the gallery, or choose New Mechanism."
)


class AddedPart(NamedTuple):
    """The `text` with a new part, that part's `name`, and a `remark` on any other change."""

    text: str
    name: str
    remark: str = ""


def refusal_of_parts(experiment: Experiment) -> str:
    """Say why parts cannot act in the system of an `experiment`, or give "" if they can."""
    spec = experiment.scene.spec
    if spec is None:
        return BUILT_IN
    if spec.form == "bodies":
        return ""
    key = "equations" if "equations" in spec.written else spec.form
    return (
        f"Here the key {quoted(key)} gives the whole motion, so a part could not act. "
        "Parts need a system of bodies, such as New Mechanism begins."
    )


def with_part(text: str, kind: str, site: Site, end: Site | None = None) -> AddedPart:
    """Add a part to a text, which keeps its comments and its layout.

    Args:
        text: An experiment with a [system] of its own.
        kind: One of `KINDS`.
        site: Where the part is attached.
        end: The other end of a spring or a string. Without one, a new mass hangs from it.

    Raises:
        InputError: The part cannot act there, or the system would no longer be allowed.
    """
    experiment = parse(text)
    if refusal := refusal_of_parts(experiment):
        raise InputError(refusal)
    pose = StartPose(experiment)
    if not site.is_in(pose.spec) or (end and not end.is_in(pose.spec)):
        raise InputError("The body that you clicked has changed since. Click it again.")
    writer = PartWriter(pose, list(experiment.values))
    if kind in CONNECTIONS:
        getattr(writer, kind)(site, end)
    else:
        getattr(writer, kind)(site)

    try:
        new_text = _written_into(as_toml(text).removesuffix("\n") + "\n", writer)
    except (tomllib.TOMLDecodeError, IndexError):
        # A rare layout, such as a whole [system] in braces, leaves no place for new lines.
        new_text = with_lost_comments(text, _written_into(dump(experiment), writer))
    try:
        return _checked(AddedPart(new_text, writer.title), experiment)
    except InputError as error:
        raise InputError(f"A {kind} cannot be added there. {error}") from None


def _checked(part: AddedPart, before: Experiment) -> AddedPart:
    """Check that the text with a `part` opens, if need be without the LQR that it had `before`."""
    try:
        parse(part.text)
    except InputError:
        if not before.loop or before.values["controller"] != "lqr":
            raise
        document = tomlkit.parse(part.text)
        document.setdefault("values", {})["controller"] = "none"
        part = part._replace(text=tomlkit.dumps(document), remark=LQR_IS_OFF)
        parse(part.text)
    return part


def _written_into(text: str, writer: PartWriter) -> str:
    """Write all that a `writer` has gathered into a `text`, and check that it is still TOML."""
    for index, key, value in writer.body_keys:
        text = with_key_in_body(text, index, key, value)
    for key, tables in writer.tables.items():
        for table in tables:
            text = with_table(text, ("system", key), table)
    text = with_keys(text, ("system", "contacts"), writer.contacts)
    text = with_keys(text, ("values",), writer.values)
    text = with_keys(text, ("sliders",), writer.sliders)
    tomllib.loads(text)
    return text
