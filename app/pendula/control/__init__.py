"""Controllers for any system that has inputs: LQR, a formula or Python, behind a limit, sampling and a delay."""
