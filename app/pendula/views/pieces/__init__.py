"""The parts of `UserView`: a typed system's bodies and scenery, from their formulas to solids in the world."""
