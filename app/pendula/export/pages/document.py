"""A page's HTML: `assets/page/page.html`, filled in with the scripts, shaders and slides."""

import html
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from pendula.experiment.experiment import Experiment
from pendula.export.pages.lens import ASPECTS, UPRIGHT_ASPECT
from pendula.export.pages.packing import Item, data_address
from pendula.export.pages.viewer import viewer_licences, viewer_scripts
from pendula.files.pages import as_script_json, experiments_element
from pendula.render.painter import FILL_LIGHT, GLOW_WIDTH, RECESS
from pendula.render.programs import program_sources, shader_source
from pendula.views.camera import FOCAL_LENGTH, MAX_ZOOM, MIN_ZOOM
from pendula.views.drawing.drawables import PICTURE_POINTS

# They become one module, so each can use what those before it declare.
SCRIPTS = ("viser_private", "tracks", "surfaces", "lines", "lettering", "lens", "stage", "player")

# What the scripts call each program: its variant, and any fragment shader of the page's own.
PROGRAMS = {
    "solid": ("solid SHADED TAPS=6", "page_solid"),
    "floor": ("floor", None),
    "shade": ("floor TAPS=12", "page_shade"),
    "terrain": ("terrain", None),
    "bounded_terrain": ("terrain BOUNDED", None),
    "sheet": ("sheet", "page_sheet"),
    "stroke": ("stroke", None),
    "glow": ("stroke GLOW", None),
    "dots": ("dots", None),
}


def page_html(experiments: Sequence[Experiment], slides: Sequence[str], first: Item) -> str:
    """Write a whole page.

    Args:
        experiments: Are stored in it, so that it opens again.
        slides: Each of them as it was sampled, in JSON that is fit for a script.
        first: The first slide, whose words and colours show before any script has run.
    """
    assets = files("pendula.assets")
    page, style, *scripts = (
        assets.joinpath("page", name).read_text("utf-8")
        for name in ("page.html", "page.css", *(f"{script}.js" for script in SCRIPTS))
    )
    elements = [f'<script type="application/json" class="slide">{one}</script>' for one in slides]
    return Template(page).substitute(
        experiments=experiments_element(experiments),
        title=html.escape(first["title"]),
        caption=html.escape(first["caption"]),
        colours="; ".join(f"--{name}: {colour}" for name, colour in first["colours"].items()),
        icon=data_address(assets.joinpath("icon.svg").read_bytes(), "image/svg+xml"),
        style=style,
        licences=html.escape(viewer_licences(), quote=False),
        optics=as_script_json(_optics()),
        slides="\n".join(elements),
        viewer=viewer_scripts(),
        script="\n".join(scripts),
    )


def _optics() -> Item:
    """Give the shaders and the constants that the scripts share with the painter and the lens."""
    shaders = {}
    ending = shader_source("page_main.vert")
    for name, (variant, fragment_shader) in PROGRAMS.items():
        vertex_source, fragment_source = program_sources(variant, fragment_shader)
        vertex_source = f"#define main place_vertex\n{vertex_source}{ending}"
        shaders[name] = {"vertexShader": vertex_source, "fragmentShader": fragment_source}
    return {
        "shaders": shaders,
        "aspects": ASPECTS,
        "upright_aspect": UPRIGHT_ASPECT,
        "zooms": (MIN_ZOOM, MAX_ZOOM),
        "focal_length": FOCAL_LENGTH,
        "picture_points": PICTURE_POINTS,
        "fill_light": FILL_LIGHT.tolist(),
        "glow_width": GLOW_WIDTH,
        "recess": RECESS,
    }
