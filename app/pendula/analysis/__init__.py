"""Instruments for any system: Lyapunov exponents, sections, bifurcation diagrams and normal modes."""
