"""Finding the best fit, by multiple shooting.

Start with `search.FitSearch`, which has the stages. It uses:

- `model`: the residuals along a segment and their derivatives, with `limits` on the free values.
  `coefficients` has those of friction.
- `tied_starts`: start values that are formulas of the free ones.
- `initial_guesses` and `drive_frequency`: where to begin.
- `kalman_filter`: shooting nodes that follow the data.
- `least_squares`: the problem that moves those nodes and the free values to a minimum.

A new kind of guess is one more `yield` in `InitialGuesses._candidates`.
"""
