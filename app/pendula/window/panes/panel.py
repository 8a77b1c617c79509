"""The side panel, built from the declarations of the experiment's values and settings."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

from PyQt6.QtCore import Qt, QTimer
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from pendula.control.values import CONTROLLER_GROUP
from pendula.experiment.empty_stage import is_empty
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import TABLES
from pendula.experiment.start import start_setters
from pendula.model.system import OFF_TARGET
from pendula.model.values import START, Number, Text, Value
from pendula.window.panes.control import control_widgets
from pendula.window.panes.map_engine import EngineChoice, is_map_by_runs
from pendula.window.panes.value_families import family_sections
from pendula.window.state.session import Session
from pendula.window.widgets.basic import Scroller, button, paragraph, row_of
from pendula.window.widgets.fields import (
    AxisField,
    FlagField,
    FollowerField,
    LongTextField,
    TextField,
    ValueField,
    field_for,
)
from pendula.window.widgets.style import em

# The settings that the panel shows, as "table.name": by what is on show, and then by section.
SETTING_SECTIONS = {
    "motion": {
        "Look": [
            "view.trail",
            "view.trail_every",
            "view.trail_width",
            "view.trail_colour",
            "view.glow",
            "view.floor",
            "view.stand",
            "view.follow",
            "view.clean",
        ],
        "Compare": [
            "view.twin",
            "view.fan",
            "view.fan_style",
            "view.fan_palette",
            "view.offset",
            "view.rate_offset",
            "view.methods",
            "view.charts",
            "view.small_angle",
        ],
        "Method": [
            "run.integrator",
            "run.dt",
            "run.tolerance",
            "run.longest_step",
            "run.until",
            "run.on_divergence",
        ],
        "Explain": [
            "view.angles",
            "view.names",
            "view.free_body",
            "view.potential",
            "view.velocity_arrows",
            "view.force_arrows",
            "view.constraint_arrows",
            "view.friction_cones",
            "view.contact_marks",
        ],
        "Slide": ["view.caption", "view.slide_plots"],
        "Figure": ["figure.width", "figure.font_size"],
    },
    "map": {
        "Map": [
            "map.x",
            "map.y",
            "map.measure",
            "map.size",
            "map.time",
            "map.dt",
            "map.tolerance",
            "map.verify",
        ],
        "Colours": [
            "map.palette",
            "map.range",
            "map.scale",
            "map.shading",
            "view.relief",
            "view.flat",
            "view.clean",
        ],
        "Slide": ["view.caption"],
        "Figure": ["figure.width", "figure.font_size"],
    },
}
UNFOLDED_AT_FIRST = {
    "motion": {CONTROLLER_GROUP, "Parameters", START, "Look"},
    "map": {"Map", "Colours"},
}
DISABLED_AFTER_MS = 300  # of opening another document. Sooner, a quick change would flicker.
DEPENDENT_SECTION = "Start, as the constraints decide"

MAP_HINT = (
    "Scroll or Shift-drag to zoom. Right-drag to pan. "
    "Click a pixel to see it move, and again to open it."
)


class _PanelRow(NamedTuple):
    """Where a field goes: the title of its `section`, and its `key` as "table.name"."""

    section: str
    key: str


class ValuePanel(Scroller):
    """A field for each value and setting that applies, in sections that fold.

    Attributes:
        fields: The fields on the page, by "table.name". A section has none until it is unfolded.
        engine: The choice of a map's engine, if the page has it.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.fields: dict[str, ValueField] = {}
        self.engine: EngineChoice | None = None
        self._built_for: object = None
        self._ordered_for: object = None
        self._unfolded_for: object = None
        self._top_section = CONTROLLER_GROUP
        self._unfolded = {show: set(titles) for show, titles in UNFOLDED_AT_FIRST.items()}
        self._disabling = QTimer(self)
        self._disabling.setSingleShot(True)
        self._disabling.timeout.connect(partial(self.setEnabled, False))
        session.changed.connect(self.refresh)

    def refresh(self) -> None:
        """Show the present values, on a new page if other fields now apply.

        While another document opens, the page stays that of the old one, and edits nothing.
        """
        if self.session.loader.is_opening:
            self._disabling.start(DISABLED_AFTER_MS)
            return
        self._disabling.stop()
        self.setEnabled(True)
        experiment = self.session.experiment
        is_sliding = any(field.is_dragged for field in self.fields.values())
        self.session.history.set_sliding(is_sliding)
        self._unfold_comparison(experiment)
        page_inputs = _page_inputs(experiment)
        # A value such as `links` changes the rows, so its slider would go from under the mouse.
        if page_inputs != self._built_for and not is_sliding:
            self._built_for = page_inputs
            self._build_page(experiment)
        for field in self.fields.values():
            field.complain("")
        self._display_values()

    def _unfold_comparison(self, experiment: Experiment) -> None:
        """Unfold Compare when a document opens that has something running beside the main path."""
        if experiment.origin is self._unfolded_for:
            return
        self._unfolded_for = experiment.origin
        view = experiment.view
        is_comparing = view.twin or view.fan or view.methods or view.charts or view.small_angle
        if is_comparing and "Compare" not in self._unfolded["motion"]:
            self._unfolded["motion"].add("Compare")
            self._built_for = None

    def _display_values(self) -> None:
        experiment = self.session.loader.on_show
        for key, field in self.fields.items():
            _display_value(field, experiment, key)
        # A fan is many copies of the run from nearby starts, and `fan` counts them.
        for name in ("view.fan_style", "view.fan_palette"):
            if name in self.fields:
                self.fields[name].setVisible(experiment.view.fan > 0)
        if self.engine:
            self.engine.refresh()
            self.fields["map.dt"].setVisible(not is_map_by_runs(self.session))

    def complain(self, key: str, message: str) -> bool:
        """Show `message` below the field for `key`. Return False if that field is not visible."""
        field = self.fields.get(key)
        if field is None or not field.isVisible():
            return False
        field.complain(message)
        self.ensureWidgetVisible(field.error)
        return True

    def _build_page(self, experiment: Experiment) -> None:
        """Lay out the sections anew."""
        self._choose_top_section(experiment)
        self.fields = {}
        self.engine = None
        sections = defaultdict[str, list[str]](list)
        for section, key in self._rows(experiment):
            sections[section].append(key)

        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(12, 2, 8, 10)
        column.setSpacing(2)
        for title, keys in sections.items():
            self._add_section(column, title, keys, self._unfolded[experiment.view.show])
        column.addStretch()
        self.replace_page(page)

    def _add_section(
        self, column: QVBoxLayout, title: str, keys: list[str], unfolded: set[str]
    ) -> None:
        """Add a heading that folds and unfolds some fields, and notes that in `unfolded`."""
        body = QWidget()
        rows = QVBoxLayout(body)
        rows.setContentsMargins(0, 2, 0, 2)
        rows.setSpacing(4)

        def show_state() -> None:
            is_unfolded = title in unfolded
            # Most sections stay folded, and their fields would double the time that a page takes.
            if is_unfolded and not rows.count():
                for widget in self._section_widgets(title, keys):
                    rows.addWidget(widget)
            arrow = "▾" if is_unfolded else "▸"
            heading.setText(f"{arrow} {title}")
            body.setVisible(is_unfolded)

        def toggle() -> None:
            if title in unfolded:
                unfolded.remove(title)
            else:
                unfolded.add(title)
            show_state()
            self._display_values()

        heading = button("", toggle, style="heading")
        column.addWidget(heading)
        column.addWidget(body)
        show_state()

    def _section_widgets(self, title: str, keys: list[str]) -> list[QWidget]:
        """Make a section's fields, and whatever follows them."""
        experiment = self.session.loader.on_show
        widgets: list[QWidget] = [self._add_field(experiment, key) for key in keys]
        if title == "Look":  # so that the headings below it stay in sight
            widgets = _with_flags_paired(widgets)
        if title == "Map" and experiment.view.show == "map":
            widgets += self._map_widgets()
        # Only a system with inputs has a control `loop`.
        if experiment.loop and title == experiment.declared["controller"].group:
            widgets += control_widgets(self, self.session)
        return widgets

    def _choose_top_section(self, experiment: Experiment) -> None:
        """Put the section with the controller at the top, unfolded, if a controller is on.

        This is decided when a document opens and no later, or the sections would jump in use.
        """
        opened = (experiment.name, experiment.origin)
        if opened == self._ordered_for:
            return
        self._ordered_for = opened
        self._unfolded["motion"].discard(self._top_section)
        if experiment.loop and experiment.values["controller"] != "none":
            self._top_section = experiment.declared["controller"].group
        else:
            self._top_section = CONTROLLER_GROUP
        self._unfolded["motion"].add(self._top_section)

    def _rows(self, experiment: Experiment) -> list[_PanelRow]:
        """List the fields in order. A motion has its values first, and a map its settings."""
        values = _shown_values(experiment)
        sections = family_sections(values) if experiment.is_typed else {}
        # What only sets the start, such as a launch speed, heads that section.
        setters = start_setters(experiment)
        sections = dict.fromkeys(setters, START) | sections
        value_rows = []
        for value in sorted(values, key=lambda value: value.name not in setters):
            # A dependent start value is one that the constraints decide.
            is_dependent = value.name in experiment.system.dependent
            section = DEPENDENT_SECTION if is_dependent else sections.get(value.name, value.group)
            value_rows.append(_PanelRow(section, f"values.{value.name}"))
        ranks = {self._top_section: 0, "Parameters": 1, START: 2}
        value_rows.sort(key=lambda row: ranks.get(row.section, 3))

        setting_rows = []
        for section, keys in SETTING_SECTIONS[experiment.view.show].items():
            setting_rows += [_PanelRow(section, key) for key in keys if _applies(experiment, key)]

        if experiment.view.show == "motion":
            return value_rows + setting_rows
        return setting_rows + value_rows

    def _add_field(self, experiment: Experiment, key: str) -> ValueField:
        """Make the field for a "table.name", and connect it to the session."""
        field = _field_for_key(experiment, key)
        field.edited.connect(partial(self._edit, field, key))
        field.released.connect(self.refresh, Qt.ConnectionType.QueuedConnection)
        self.fields[key] = field
        return field

    def _edit(self, field: ValueField, key: str, value: object) -> None:
        if self.session.loader.is_opening:
            return
        table, name = key.split(".")
        self.session.history.set_sliding(field.is_dragged)
        self.session.edit(table, name, value)

    def _map_widgets(self) -> list[QWidget]:
        """Make the rest of the Map section: the engine, Back and Whole, and a hint."""
        session = self.session
        self.engine = EngineChoice(session)

        def show_whole_map() -> None:
            session.apply(session.experiment.with_default_axes())

        go_back = session.history.back_to_last_region
        back = button("Back", go_back, "To the region before (Backspace)")
        whole = button("Whole", show_whole_map, "To the scene's own axes")
        return [self.engine, row_of(back, whole), paragraph(MAP_HINT, "muted")]


def _with_flags_paired(fields: list[QWidget]) -> list[QWidget]:
    """Give some `fields` with their tick boxes last, two to a row."""
    flags = [field for field in fields if isinstance(field, FlagField)]
    others = [field for field in fields if not isinstance(field, FlagField)]
    return others + [row_of(*flags[first : first + 2]) for first in range(0, len(flags), 2)]


def _shown_values(experiment: Experiment) -> list[Value]:
    """List the declarations of the values that have a field."""
    shown = []
    for value in experiment.declared.values():
        if value.group == START and is_empty(experiment):
            continue  # it has nothing to start
        is_set_by_arrow_keys = experiment.loop is not None and value.name == "hand"
        if value.applies(experiment.values) and not is_set_by_arrow_keys:
            shown.append(value)
    return shown


def _page_inputs(experiment: Experiment) -> object:
    """Gather, for comparing, all that decides which widgets the page has."""
    # `only_if` is the name of a choice, and the options under which the value has an effect.
    deciding_choices = [
        experiment.values[value.only_if[0]]
        for value in experiment.declared.values()
        if value.only_if
    ]
    return (
        experiment.name,
        experiment.view.show,
        _shown_values(experiment),
        deciding_choices,
        experiment.controller,
        experiment.system.has_friction,
        # The font's size.
        em(),
    )


def _applies(experiment: Experiment, key: str) -> bool:
    """Say whether a setting means anything for this system."""
    if key == "view.charts":
        return bool(experiment.scene.chart_choice)
    if key in ("view.friction_cones", "view.contact_marks"):
        return experiment.system.has_friction
    if key == "view.small_angle":
        return experiment.system.is_lagrangian and not experiment.system.is_constrained
    return True


def _field_for_key(experiment: Experiment, key: str) -> ValueField:
    """Make the right kind of field for a "table.name"."""
    table, name = key.split(".")
    if table == "values":
        value = experiment.declared[name]
        if isinstance(value, Number) and not value.whole:
            return FollowerField(value)
        return LongTextField(value) if isinstance(value, Text) else field_for(value)

    setting = next(declared for declared in TABLES[table] if declared.name == name)
    if key in ("map.x", "map.y"):
        return AxisField(setting, experiment)
    if key == "map.measure":
        return TextField(setting, _suggested_measures(experiment))
    if key == "view.trail_colour":
        return TextField(setting, ["auto", "speed", "t", *experiment.start])
    if key == "view.caption":
        return LongTextField(setting)
    return field_for(setting)


def _suggested_measures(experiment: Experiment) -> list[str]:
    """List what a map of this system could measure, for the drop-down."""
    from pendula.maps.measures import MEASURES

    has_angles = bool(experiment.system.angles)
    applies = {
        "flip": has_angles,
        "flip:any": has_angles,
        "angles": len(experiment.system.angles) > 1,
        # This form is a pattern, which cannot be used as it stands.
        "angles:NAME,NAME": False,
        # This needs the system to define how far it is off its target.
        "recovery": OFF_TARGET in experiment.system.parts,
    }
    coordinates = [name for name in experiment.start if not name.endswith("_dot")]
    measures = []
    for form in MEASURES:
        if form.endswith(":FORMULA"):
            measures += [form.replace("FORMULA", name) for name in coordinates]
        elif form.endswith(":NAME"):
            measures += [form.replace("NAME", angle.name) for angle in experiment.system.angles]
        elif applies.get(form, True):
            measures.append(form.replace("CONDITION", f"abs({coordinates[0]}) > 3"))
    return measures


def _display_value(field: ValueField, experiment: Experiment, key: str) -> None:
    """Show a field its value. A start that the constraints decide is shown as they decide it."""
    table, name = key.split(".")
    values = experiment.values if table == "values" else experiment.table(table)
    if name not in values:
        return  # the page is out of date until a slider is let go
    if isinstance(field, FollowerField):
        follower = experiment.followers.get(name)
        field.display_formula(follower.text if follower else "", experiment.values)
    is_dependent = table == "values" and name in experiment.system.dependent
    if is_dependent and not field.is_dragged:
        field.display(experiment.start[name])
    else:
        field.display(values[name])
