"""The player of a phase map. `pendula.maps` computes the map, and this shows it.

Start with `player.py`. `painting.py` makes a frame ready for the shader, and `pixel_preview.py`
plays the motion of a pixel that was clicked. `picture_player.py` computes a map for the pixels of
a picture or a film, which `samples.py` colours band by band.

A new gesture on the map goes in `MapPlayer.click`, `scroll` or `grab`, and returns the experiment
that it asks for.
"""
