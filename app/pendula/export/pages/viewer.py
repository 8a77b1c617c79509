"""viser's web client, which a page holds, and the licences that must go with it.

viser records a scene through a server, which would open a port and start threads. The handler here
has no server, and records nothing: our scripts put the scene into the client themselves.
"""

import json
import re
from functools import cache
from importlib.metadata import distribution
from importlib.resources import files
from typing import NoReturn


@cache
def viewer_scripts() -> str:
    """Give the script elements that start viser's client, with an empty scene."""
    from viser.infra import WebsockMessageHandler  # here, since it takes half a second

    class Unconnected(WebsockMessageHandler):
        """Takes the place of a server, to which no message is ever sent."""

        def get_message_buffer(self) -> NoReturn:
            raise NotImplementedError

    serializer = Unconnected().get_message_serializer(lambda message: False)
    return "\n".join(re.findall(r"<script\b.*?</script>", serializer.as_html(), re.DOTALL))


@cache
def viewer_licences() -> str:
    """Give viser's licence, and name the libraries that its client was built with, with theirs."""
    viser = distribution("viser")
    client = files("viser").joinpath("client")
    packages = json.loads(client.joinpath("package-lock.json").read_text("utf-8"))["packages"]
    libraries = {
        f"{place.rpartition('node_modules/')[2]} {package['version']} ({package['license']})"
        for place, package in packages.items()
        if place and "license" in package and not package.get("dev") and not package.get("optional")
    }
    paragraphs = [
        f"This page holds the web client of viser {viser.version}, unchanged, under this licence:",
        viser.read_text("licenses/LICENSE") or "",
        "That client holds parts of InstancedMesh2, under this licence:",
        client.joinpath("src", "vendor", "instanced-mesh", "LICENSE").read_text("utf-8"),
        "It was built with these packages. Each is the copyright of its authors, under the licence "
        "that is named, and has its source and its notices under that name at npmjs.com:",
        ", ".join(sorted(libraries)),
    ]
    return "\n\n".join(paragraphs)
