"""Fitting a system to a recording.

Start with `fit.fit`, which reads as the list of its stages. They live in:

- `measured`: the recording's columns, each matched with a formula of the model.
- `optimisation`: initial guesses, and least squares by multiple shooting.
- `diagnostics`: whether the result can be trusted, and its uncertainty.
- `preparation`: what the window does before a fit, such as suggesting matches.
- `exceptions`: the two ways in which a fit ends with no result.

A new notice about a result is a function in `diagnostics.notices`, and a line in `fit._notices`.
"""
