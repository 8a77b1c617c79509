"""Files on disk: opening experiments, and writing each format safely.

Start with `output.py`, the gate that every output passes, and `sources.py`, which opens whatever
holds an experiment.

| Module | Holds |
|---|---|
| `replacing` | How a file is replaced, so that a fault leaves the old one. The gate uses it |
| `pictures`, `video` | PNG, SVG and PDF; MP4 and GIF. Each carries the experiment that made it |
| `glb` | A model, which carries its experiment too |
| `pages` | How a web page carries its experiments |
| `gif` | A GIF's palette and frames, for `video` |
| `tables` | CSV |
| `linked_files` | How an experiment stores the path of its recording |

To add a format, declare its `OutputKind` in `output.py`, and write it inside `writing`. If it
carries its experiment, store `linked_files.exported_text` in it, read that back in
`sources.stored_text`, and add its suffix to `sources.LECTURE_SUFFIXES`.
"""
