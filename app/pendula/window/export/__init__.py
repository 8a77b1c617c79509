"""Saving pictures, films, models and tables from the window.

Start with `form`, which has what the two dialogs share. `screenshots` and `film` are those dialogs,
and `commands` has the exports that need none. The files themselves are made by `pendula.export`.

To add an export, write a function like `commands.export_model`, and give it an item in the File
menu in `window/menus.py`.
"""
