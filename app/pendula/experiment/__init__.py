"""The experiment: one immutable value that says what to simulate and show, and its file.

Start with `experiment.py`, which holds the value. Its longer jobs are functions that stand apart:

- `checking.py` makes a changed copy, and refuses values that do not fit.
- `new_values.py` reads its new values, of which some may be formulas of others.
- `counts.py` gives it a new scene when a count changes, such as the N of x[1..N].
- `start.py` finds the state that a run begins from.
- `labels.py` gives the words that are shown beside a scene and its columns.
- `loading.py` loads a user's Python controller.

`settings.py` declares the tables [run], [map], [view] and the rest, from the kinds of setting in
`setting_kinds.py` and `palettes.py`. `revision.py` applies a user's changes with notices, and
`pacing.py` suits the settings to a very fast or slow system. `catalogue.py` finds the scenes and
their presets. `paper.py` turns [figure] into a size on paper. `keyframes.py` declares a film's
[[keyframes]].

`document.py` reads and writes the TOML file, `editing.py` changes it without losing comments, and
`file_contents.py` decodes its bytes. Only `migrations.py` knows what older files meant. `building/`
adds a part to the text, and `empty_stage.py` is the mechanism that has none yet. `error_marks.py`
finds where in the text an error lies.

To add a setting, add a field to its table's class in `settings.py`, and run docs/make_values.py.
Files, `--set` and validation then have it. If a change makes older files mean something else,
raise `FORMAT` and add a step in `migrations.py`.
"""
