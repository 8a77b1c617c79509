"""One folder a scene: system.py, view.py and presets/*.toml."""

FOR_RECORDINGS = "pendulum"
