"""The commands' words for the settings that a message names."""

import shlex

from pendula.errors import Setting

# Where a flag is not simply the name of Python's argument.
_FLAGS = {"begin": "--from", "end": "--to"}


def as_flag(setting: Setting) -> str:
    """Spell a `setting` as it is typed in a shell."""
    flag = _FLAGS.get(setting.name, "--" + setting.name.replace("_", "-"))
    if setting.example:
        return f"{flag} {shlex.quote(setting.example)}"
    return flag
