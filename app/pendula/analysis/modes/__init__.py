"""Small motions about an equilibrium or a steady motion: A, B, poles and normal modes.

Start with `linearisation`, which `pendula linearize` and the Modes tab both use. The matrices
themselves come from `dynamics.statics`.

- `shapes` turns eigenvectors into modes that can be described and played.
- `floquet` gives the poles under a drive that changes A.
- `poles` puts poles in order and in words.

To report something more, add it to `Linearisation.summary`, which is the JSON that users get. To
warn of something more, add it to `Linearisation._caveats`.
"""
