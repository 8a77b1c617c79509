"""Labels and arrows can be read: none prints over another."""

from itertools import combinations

import numpy as np
import pytest

from pendula.experiment.experiment import Experiment
from pendula.files.sources import open_source
from pendula.players.start import player_at
from pendula.render import painter
from pendula.render.lettering import uncrowded
from pendula.render.offscreen import offscreen_renderer
from pendula.views.camera import Camera, Projection
from pendula.views.drawing.drawables import Solid, Sprite
from pendula.views.drawing.geometry import transform_points
from pendula.views.drawing.meshes import unit_cone
from pendula.views.text import Label
from pendula.views.theme import WHITE

ROSSLER = {
    "coordinates": ["x", "y", "z"],
    "derivatives": {"x": "-y - z", "y": "x + 0.2*y", "z": "0.2 + z*(x - 5.7)"},
}


@pytest.fixture
def lettered(monkeypatch):
    """Photograph a picture, and give the boxes that its sprites wanted and those that they got."""

    def spy(sprites, boxes, *others):
        placed = uncrowded(sprites, boxes, *others)
        results.append((boxes, [*placed.values()]))
        return placed

    def photographed(picture):
        offscreen_renderer().photograph(picture, (320, 240), finest=2)
        return results[-1]

    results = []
    monkeypatch.setattr(painter, "uncrowded", spy)
    return photographed


def collisions(boxes):
    pairs = combinations(boxes, 2)
    return sum((np.maximum(a[0], b[0]) < np.minimum(a[1], b[1])).all() for a, b in pairs)


@pytest.mark.parametrize(
    ("if_crowded", "avoids", "expected"),
    [
        ("stay", [], [[10, 6], [50, 16]]),
        ("move", [], [[10, 10], [50, 20]]),
        ("move", [(0, -0.6, 0)], [[10, 10], [50, 20]]),  # at (50, 20): there is no room to avoid it
        ("hide", [], None),
    ],
)
def test_a_label_gives_way_by_the_least_that_it_can(if_crowded, avoids, expected):
    label = Label("a", WHITE)
    points = np.reshape(avoids, (-1, 3)) - (0.4, 0, 0)
    second = Sprite(label, (0, 0), if_crowded=if_crowded, avoids=points)
    boxes = np.array([[[10.0, 6], [50, 16]], [[0, 0], [60, 10]]])
    flat = Projection(np.eye(4), np.zeros(3))
    placed = uncrowded([second, Sprite(label, (0, 0))], boxes, flat, np.array([100, 100]))
    assert (placed[second].tolist() if second in placed else None) == expected


def test_a_label_steps_off_an_arrow():
    sprite = Sprite(Label("a", WHITE), (0, 0), if_crowded="move", avoids=np.zeros((1, 3)))
    flat = Projection(np.eye(4), np.zeros(3))
    placed = uncrowded([sprite], np.array([[[49.0, 45], [80, 55]]]), flat, np.array([100, 100]))
    assert placed[sprite].tolist() == [[52, 45], [83, 55]]


@pytest.mark.parametrize("camera", [None, Camera(90, 5), Camera(0, 88)])
def test_the_ticks_of_two_axes_never_overprint(lettered, camera):
    player = player_at(Experiment.typed(ROSSLER, {"x": 1, "y": 1}), 0)
    wanted, placed = lettered(player.picture(camera))
    assert collisions(wanted) > 0
    assert collisions(placed) == 0
    assert len(placed) > len(wanted) / 2


def test_every_force_and_label_of_a_chaotic_pendulum_can_be_read(lettered):
    switches = dict.fromkeys(("free_body", "angles", "names"), True)
    player = player_at(open_source("double-pendulum").changed(view=switches | {"trail": 0}), 0)
    crowded = 0
    for time in np.arange(0.3, 10, 0.6):
        player.seek(time, lambda fraction: None)
        picture = player.picture()
        wanted, placed = lettered(picture)
        crowded += collisions(wanted)
        assert (collisions(placed), len(placed)) == (0, len(wanted))

        solids = [each for each in picture.drawables if isinstance(each, Solid)]
        heads = [solid for solid in solids if solid.mesh is unit_cone()]
        weights = [transform_points(head.matrix, np.array([(0, 0, 1.0)]))[0] for head in heads[:2]]
        drops = (player.view.bodies(player.playback.now) - weights)[:, 2]
        assert (drops > 1.2 * player.view.radii).all()
    assert crowded
