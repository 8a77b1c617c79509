"""Andrews' squeezer at the end of its run, as the Bari test set gives it, but with our sign of the multipliers."""

END = 0.03
ANGLES_AT_END = {
    "beta": 15.81077119630, "Theta": -15.75637105984, "gamma": 0.04082224013, "Phi": -0.53473011632,
    "delta": 0.52440996588, "Omega": 0.53473011632, "epsilon": 1.04808074104,
}  # fmt: skip
MULTIPLIERS_AT_END = {
    "x1": -199.175333, "y1": 29.755312, "x2": -23.066541, "y2": -31.452714, "x3": -22.642492, "y3": -11.617407,
}  # fmt: skip
