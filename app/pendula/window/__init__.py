"""The PyQt6 window.

`application` starts Qt, and `main_window` puts the parts together: start reading there, and then at
`state/session.py`. `menus` has every command and shortcut. Each folder imports only from those
after it: `export` and `instruments`, `films`, `panes`, `state`, `widgets`.

To add a command, add an item to its menu in `menus.py`, and have it call `session.edit` or
`session.apply`.
"""
