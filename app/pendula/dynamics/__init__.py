"""A system's equations of motion, their flow, tangents and scales."""
