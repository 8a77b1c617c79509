"""Instruments that work on any system.

- `section`, `section_starts` and `section_orbits`: Poincaré sections.
- `bifurcation` and `settling`: bifurcation diagrams.
- `lyapunov`: the Lyapunov spectrum.
- `periodic`: periodic orbits, their Floquet multipliers and their continuation.
- `modes`: small motions about an equilibrium.
- `energy` and `potential`: whether energy is conserved, and the potential's shape.
- `multiple_shooting`: segments of motion with exact derivatives, for orbits and for fits.
- `carried_values`: the values that those vary, with the ones that follow them.
- `parallel`: independent runs on all cores, for sections and diagrams.

Start with `section`, which is the simplest. A new instrument is a module here that takes an
`Experiment` and returns plain arrays. Long work should yield or report progress often, so that the
window can cancel it. Its plot goes in `pendula.plots`, and `api`, `cli` and `window` then call it.
"""
