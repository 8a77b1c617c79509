"""Web pages: one HTML file that plays and orbits, with no network. Start with `page.py`.

A page holds viser's web client, which draws and takes the reader's touches. It also holds our
shaders, the scripts in `assets/page/`, and the numbers of each *slide*: one experiment in play.

| Module | Holds |
|---|---|
| `page` | A page of one experiment or of a lecture: its checks, and its writing |
| `slide` | Playing an experiment, and sampling it as a slide |
| `surfaces`, `lines`, `lettering`, `trails` | A slide's *items*, by the kind of drawable |
| `sightings` | Matching drawables from one sample to the next |
| `lens` | The camera, and the framing for any shape of screen |
| `packing` | Arrays as few bytes |
| `document` | The HTML, with the scripts and shaders |
| `viewer` | viser's client, and its licences |

For a new kind of drawable, make its item here, and add a function for it to `ADDERS` in
`assets/page/stage.js`.
"""
