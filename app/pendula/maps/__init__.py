"""Phase maps: grids, measures, shortcuts and the two back ends."""
