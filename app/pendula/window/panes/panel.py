"""The side panel, built from the declarations of the experiment's values and settings."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from pendula.control.values import CONTROLLER_GROUP
from pendula.experiment.experiment import Experiment
from pendula.experiment.settings import TABLES
from pendula.model.system import OFF_TARGET
from pendula.model.values import START, Choice, Text, Value
from pendula.window.panes.control import control_tools
from pendula.window.state.session import Session
from pendula.window.widgets.basic import Scroller, button, paragraph, row_of
from pendula.window.widgets.fields import (
    AxisField,
    ChoiceField,
    Field,
    LongTextField,
    TextField,
    field_for,
)
from pendula.window.widgets.style import em

ENGINES = {"wgpu": "gpu", "numba": "cpu"}
ENGINE = Choice(
    "engine",
    "wgpu",
    "Without a graphics card, numba is several times faster",
    label="Engine",
    options=tuple(ENGINES),
)

DEPENDENT = "Start, as the constraints decide"
_SECTIONS = {
    "motion": {
        "Compare": "view.twin view.fan view.fan_style view.offset view.rate_offset"
        " view.methods view.charts view.small_angle",
        "Method": "run.integrator run.dt run.tolerance run.longest_step run.on_divergence",
        "Explain": "view.angles view.names view.free_body view.potential"
        " view.velocity_arrows view.force_arrows view.constraint_arrows",
        "Look": "view.trail view.trail_every view.trail_width view.trail_colour view.glow"
        " view.floor view.stand view.follow",
        "Slide": "view.caption view.slide_plots",
    },
    "map": {
        "Map": "map.x map.y map.measure map.size map.time map.dt map.tolerance map.verify",
        "Colours": "map.palette map.range map.scale view.relief view.flat",
        "Slide": "view.caption",
    },
}
_OPEN_AT_FIRST = {
    "motion": {CONTROLLER_GROUP, "Parameters", START, "Compare"},
    "map": {"Map", "Colours"},
}


def _relevant(experiment: Experiment) -> tuple[list[Value], list[object]]:
    """The values to show, and the choices that decide which they are."""
    declared = [
        each
        for each in experiment.declared.values()
        if not (experiment.loop and each.name == "hand")
    ]
    values = experiment.values
    choices = [values[each.only_if[0]] for each in declared if each.only_if]
    return [each for each in declared if each.applies(values)], choices


class Panel(Scroller):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.fields: dict[str, Field] = {}
        self._built_for: object = None
        self._opened: object = None
        self._first = CONTROLLER_GROUP  # of the sections
        self._unfolded = {show: set(titles) for show, titles in _OPEN_AT_FIRST.items()}
        session.changed.connect(self.refresh)

    def refresh(self) -> None:
        experiment = self.session.experiment
        self.session.set_sliding(any(field.is_held for field in self.fields.values()))
        shape = (
            experiment.name,
            experiment.view.show,
            _relevant(experiment),
            experiment.controller,
            em(),
        )
        # Not while a slider is held: `links` changes the rows, and the slider would go from under the mouse.
        if shape != self._built_for and not self.session.is_sliding:
            self._built_for = shape
            self._build(experiment)
        for key, field in self.fields.items():
            table, name = key.split(".")
            if name in (values := experiment.table(table)):
                is_decided = (
                    table == "values" and name in experiment.system.dependent and not field.is_held
                )
                field.display(experiment.start[name] if is_decided else values[name])
            field.complain("")
        if style := self.fields.get("view.fan_style"):
            style.setVisible(experiment.view.fan > 0)

    def _edit(self, field: Field, table: str, name: str, value: object) -> None:
        self.session.set_sliding(field.is_held)
        self.session.edit(table, name, value)

    def complain(self, key: str, message: str) -> bool:
        """Show the message beside the field. False if the field is not on screen."""
        field = self.fields.get(key)
        if field is None or not field.isVisible():
            return False
        field.complain(message)
        self.ensureWidgetVisible(field.error)
        return True

    def _build(self, experiment: Experiment) -> None:
        show, sections = experiment.view.show, defaultdict[str, list[QWidget]](list)
        self.fields = {}
        if self._opened != (
            opened := (experiment.name, experiment.origin)
        ):  # and no later, or it would jump in use
            is_controlled = experiment.loop and experiment.values["controller"] != "none"
            self._unfolded["motion"].discard(self._first)
            self._opened, self._first = (
                opened,
                experiment.declared["controller"].group if is_controlled else CONTROLLER_GROUP,
            )
            self._unfolded["motion"].add(self._first)
        settings = [(title, key) for title, keys in _SECTIONS[show].items() for key in keys.split()]
        groups = dict.fromkeys(experiment.system.dependent, DEPENDENT)
        values = [
            (groups.get(value.name, value.group), f"values.{value.name}")
            for value in _relevant(experiment)[0]
        ]
        values.sort(key=lambda each: {self._first: 0, "Parameters": 1, START: 2}.get(each[0], 3))
        has_small_angles = experiment.system.is_lagrangian and not experiment.system.is_tied
        applies = {
            "view.charts": experiment.scene.chart_choice,
            "view.small_angle": has_small_angles,
        }
        for title, key in values + settings if show == "motion" else settings + values:
            if applies.get(key, True):
                field = self.fields[key] = self._field(experiment, *key.split("."))
                field.edited.connect(partial(self._edit, field, *key.split(".")))
                field.released.connect(self.refresh, Qt.ConnectionType.QueuedConnection)
                sections[title].append(field)
        for title, widget in (
            *self._map_tools(experiment),
            *control_tools(self, self.session, experiment),
        ):
            sections[title].append(widget)

        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(12, 2, 8, 10)
        column.setSpacing(2)
        for title, widgets in sections.items():
            self._add_section(column, title, widgets, self._unfolded[show])
        column.addStretch()
        if old := self.takeWidget():
            old.deleteLater()  # not at once: one of its fields may be what asked for this
        self.setWidget(page)

    def _field(self, experiment: Experiment, table: str, name: str) -> Field:
        declared: Value = (
            experiment.declared[name]
            if table == "values"
            else next(v for v in TABLES[table] if v.name == name)
        )
        if table == "map" and name in ("x", "y"):
            return AxisField(declared, experiment)
        if (table, name) == ("map", "measure"):
            places = [each for each in experiment.start if not each.endswith("_dot")]
            flips = ["flip", "flip:any"] if experiment.system.angles else []
            flips += ["recovery"] * (OFF_TARGET in experiment.system.parts)
            others = [
                *(f"value:{each}" for each in places),
                f"when:abs({places[0]}) > 3",
                "lyapunov",
                "energy-error",
            ]
            return TextField(declared, flips + others)
        if (table, name) == ("view", "trail_colour"):
            return TextField(declared, ["auto", "speed", "t", *experiment.start])
        if (table, name) == ("view", "caption") or (
            table == "values" and isinstance(declared, Text)
        ):
            return LongTextField(declared)
        return field_for(declared)

    def _add_section(
        self, column: QVBoxLayout, title: str, widgets: list[QWidget], unfolded: set[str]
    ) -> None:
        body = QWidget()
        rows = QVBoxLayout(body)
        rows.setContentsMargins(0, 2, 0, 2)
        rows.setSpacing(4)
        for widget in widgets:
            rows.addWidget(widget)

        def fold(change: bool = True) -> None:
            unfolded.symmetric_difference_update({title} if change else ())
            heading.setText(f"{'▾' if title in unfolded else '▸'} {title}")
            body.setVisible(title in unfolded)

        heading = button("", fold)
        heading.setObjectName("heading")
        column.addWidget(heading)
        column.addWidget(body)
        fold(change=False)

    def _map_tools(self, experiment: Experiment) -> Iterator[tuple[str, QWidget]]:
        if experiment.view.show != "map":
            return
        session, engine = self.session, ChoiceField(ENGINE)
        engine.display(
            next(name for name, backend in ENGINES.items() if backend == session.map_backend)
        )
        engine.edited.connect(lambda name: session.set_map_backend(ENGINES[name]))
        back = button("Back", session.map_back, "To the region before (Backspace)")
        whole = button("Whole", session.map_whole, "To the scene's own axes")
        yield "Map", engine
        yield "Map", row_of(back, whole)
        hint = "Scroll or Shift-drag to zoom. Right-drag to pan. Click a pixel to see it move, and again to open it."
        yield "Map", paragraph(hint, "muted")
