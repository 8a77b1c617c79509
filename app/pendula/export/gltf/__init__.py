"""A scene's pieces in glTF's terms, for `export/model.py`. Start with `nodes.py`.

glTF has y up, so everything is turned here. Importers such as Blender's turn it back.

| Module | Holds |
|---|---|
| `nodes` | Named nodes, and the animation that moves them |
| `meshes` | Meshes and their morphs, in materials of metal, paint and glass |
| `marks` | What has a width on the screen as solids: lines as tubes, and dots as balls |
| `trails` | A trail that grows, as short tubes that appear in turn |
| `camera` | The camera's track |
"""
