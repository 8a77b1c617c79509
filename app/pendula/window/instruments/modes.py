"""The linearisation about a rest or a steady motion, with a button that plays each normal mode."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from html import escape
from itertools import groupby
from typing import NamedTuple

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLabel, QPushButton, QWidget

from pendula.analysis.modes.linearisation import Linearisation, rest_below
from pendula.analysis.modes.poles import freedom_text, mode_text, poles_text
from pendula.analysis.modes.shapes import AMPLITUDE, Mode
from pendula.dynamics.derivation import derive
from pendula.errors import InputError
from pendula.experiment.experiment import Experiment
from pendula.model.values import Number, Value
from pendula.simulation.run import Array
from pendula.views.text import shown_factor_and_unit
from pendula.window.instruments.base import Instrument, WorkSteps
from pendula.window.instruments.controls import OnReleaseField
from pendula.window.instruments.mode_shape import ModeShape
from pendula.window.panes.control import copy_plant_row
from pendula.window.state.session import Session
from pendula.window.widgets.basic import Scroller, button, column_in, paragraph
from pendula.window.widgets.inputs import check_box
from pendula.window.widgets.wording import in_window_words, unbreakable, with_minus_signs

MAX_EQUAL_VALUES = 12  # in a row, that are each named
MAX_MATRIX_ROWS = 6  # a larger A is not shown
ANGLE_AMPLITUDE = math.radians(10)
BELOW_START = "At rest below the start"

TitledLinearisations = Iterator[tuple[str, Linearisation]]


class ModeGroup(NamedTuple):
    """One rest or steady motion: its `title` on the page, its `linearisation`, and its `modes`."""

    title: str
    linearisation: Linearisation
    modes: list[Mode]


class ModesPane(Instrument):
    """The Modes tab.

    Attributes:
        steady: Whether to look for a steady motion, in place of a rest.
        amplitude: How large a mode is played.
        found: The results so far.
        buttons: The buttons that play their modes, in order.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.found: list[ModeGroup] = []
        self.buttons: list[QPushButton] = []
        self.amplitude: OnReleaseField | None = None
        self._amplitude_value = AMPLITUDE
        self._played_mode: Mode | None = None
        self._declared: Mapping[str, Value] = {}  # of the experiment that the results belong to

        tip = "Such as rolling or spinning, in place of a rest"
        self.steady = check_box("About a steady motion", tip)
        choices = QWidget()
        self._choices_layout = column_in(choices)
        self._choices_layout.addWidget(self.steady)
        self._scroller = Scroller()
        self._scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.column.insertWidget(0, choices)
        self.column.addWidget(self._scroller, 1)
        self.controls = [choices]

    def inputs(self, experiment: Experiment) -> object:
        """Gather what the modes of `experiment` depend on, with the check box."""
        return super().inputs(experiment), self.steady.isChecked()

    def begin(self, experiment: Experiment) -> WorkSteps:
        """Forget the last modes, and return the steps that find those of `experiment`."""
        self.found = []
        self._played_mode = None
        self._declared = experiment.declared
        self._offer_amplitude(experiment)
        search = _steady_motions if self.steady.isChecked() else _rests
        return _collect_modes(search(experiment), self.found)

    def _offer_amplitude(self, experiment: Experiment) -> None:
        """Give the amplitude a field: in degrees if all coordinates are angles, and else unitless.

        A field that has the right unit already stays, with its value.
        """
        equations = derive(experiment.system)
        has_only_angles = set(equations.coordinate_names) <= set(equations.angles)
        tip = "Of the mode's largest coordinate"
        if has_only_angles:
            unit = "rad"
            default = ANGLE_AMPLITUDE
        else:
            unit = ""
            default = AMPLITUDE
            tip += ", in radians or the system's unit of length"
        if self.amplitude:
            if self.amplitude.number.unit == unit:
                return
            self.amplitude.deleteLater()
        declared = Number(
            "amplitude", 0, tip, label="Amplitude", unit=unit, slider=(0.02, 1.5), above=0, most=10
        )
        self._amplitude_value = default
        self.amplitude = OnReleaseField(declared, self._set_amplitude)
        self.amplitude.display(default)
        self._choices_layout.addWidget(self.amplitude)

    def _set_amplitude(self, value: float) -> None:
        self._amplitude_value = value
        if self._played_mode:
            self._play(self._played_mode)

    def _play(self, mode: Mode) -> None:
        """Start the experiment in a mode, at the chosen amplitude."""
        self._played_mode = mode
        start = mode.with_amplitude(self._amplitude_value)
        if not start:
            self.complain("The mode has no room for that amplitude. Lower it.")
            return
        self.complain("")
        self.session.play(self.session.experiment.with_numbers(start.values))
        # The start has changed, but the modes need not be sought again.
        self.keep_results()

    def draw(self) -> None:
        """Build the page anew, with each rest or motion that has been found."""
        page = QWidget()
        column = column_in(page)
        self.buttons = []
        if not self.found and self.worker and not self.worker.fault:
            sought = "a steady motion" if self.steady.isChecked() else "the nearest equilibrium"
            column.addWidget(paragraph(f"Looking for {sought}…", "muted"))
        for group in self.found:
            for widget in self._group_widgets(group):
                column.addWidget(widget)
        column.addStretch()
        self._scroller.setWidget(page)

    def _group_widgets(self, group: ModeGroup) -> Iterator[QWidget]:
        """Make the widgets for one rest or motion: where it is, its modes, and its matrices."""
        linearisation = group.linearisation
        yield paragraph(group.title, "heading")
        yield paragraph(self._operating_point_text(linearisation))
        for notice in linearisation.notices:
            # Leave out the notice that the rest is not the start: the line above says where it is.
            if notice != linearisation.moved_notice:
                yield paragraph(in_window_words(notice), "muted")
        if not linearisation.state:
            return
        verdict = "It is unstable." if linearisation.grows else "No mode grows."
        yield paragraph(f"{freedom_text(linearisation.degrees_of_freedom)}. {verdict}")
        for mode in group.modes:
            play = partial(self._play, mode)
            play_button = button(f"▶  {mode_text(mode.pole)}", play, mode.shape)
            self.buttons.append(play_button)
            yield play_button
            labels = [self._label(bar.name) for bar in mode.bars]
            yield ModeShape(mode.bars, labels, self.session.experiment.view.theme, play)
        if not self.session.is_presenting:
            yield from self._matrix_widgets(linearisation)

    def _matrix_widgets(self, linearisation: Linearisation) -> Iterator[QWidget]:
        """Make the widgets for the poles, for A and B if they are small, and to copy those."""
        yield paragraph(f"Poles (1/s): {poles_text(linearisation.poles)}")
        labels = [self._label(name) for name in linearisation.state]
        matrices = f"A, and B for {linearisation.inputs_text(self._label)}"
        if len(labels) <= MAX_MATRIX_ROWS:
            a, b = linearisation.plant
            # A tempo of 1 means that the system moves at an everyday pace.
            if self.session.loader.tempo == 1:
                # Hide rounding errors. In other systems, entries this small may be real.
                a = a.round(9)
                b = b.round(9)
            yield paragraph(f"{matrices}:", "muted")
            yield _matrix_table(_shortened(labels), a, b)
        else:
            yield paragraph(f"{matrices}, have the state {', '.join(labels)}.", "muted")
        yield copy_plant_row(lambda: linearisation.plant)

    def _operating_point_text(self, linearisation: Linearisation) -> str:
        """Write the values that tell where a linearisation is, with their units."""
        amounts = {}
        for name in linearisation.identifying_names:
            factor, unit = shown_factor_and_unit(self._declared[name].unit)
            amount = f"{factor * linearisation.about[name]:z.5g}"
            if unit == "°":
                amount += unit
            elif unit:
                amount += f" {unit}"
            amounts[name] = amount
        assignments = []
        for amount, names in groupby(amounts, lambda name: amounts[name]):
            labels = [self._label(name) for name in names]
            if len(labels) > MAX_EQUAL_VALUES:
                labels = [f"{labels[0]} to {labels[-1]}"]
            assignments += [unbreakable(f"{label} = {amount}") for label in labels]
        return with_minus_signs(", ".join(assignments))

    def _label(self, name: str) -> str:
        """Give a state's declared label, or else its name with a space for the last underscore.

        A free body's small rotation is no start value, and so has no label.
        """
        if name in self._declared:
            return self._declared[name].label or name
        return " ".join(name.rsplit("_", 1))


def _collect_modes(linearisations: TitledLinearisations, groups: list[ModeGroup]) -> WorkSteps:
    """Find the modes of each linearisation, and add them to `groups`."""
    for title, linearisation in linearisations:
        groups.append(ModeGroup(title, linearisation, linearisation.modes()))
        yield True


def _rests(experiment: Experiment) -> TitledLinearisations:
    """Linearise about the nearest equilibrium, and about any rest that lies downhill from it."""
    try:
        nearest = Linearisation(experiment)
    except InputError:
        # The coordinates may fail there, as a top's do upright. Show what there is, and the error.
        below = rest_below(experiment)
        if below:
            yield BELOW_START, below
        raise
    rests = [("At the target" if nearest.target else "Nearest equilibrium", nearest)]
    below = nearest.downhill()
    if below:
        rests.append((BELOW_START, below))
    if not _has_controller(experiment):
        rests.reverse()  # only a controller can hold it at the top, so the lower rest comes first
    yield from rests


def _has_controller(experiment: Experiment) -> bool:
    """Say whether a controller is on, or the scene usually has one on."""
    if not experiment.loop:
        return False
    chosen = experiment.values["controller"]
    usual = experiment.declared["controller"].default
    return bool(chosen != "none" or usual != "none")


def _steady_motions(experiment: Experiment) -> TitledLinearisations:
    """Linearise about the start if it is a steady motion, or else about one near it."""
    at_start = Linearisation(experiment, steady=True)
    if at_start.is_steady:
        yield "The start, a steady motion", at_start
    elif at_start.nearby_steady:
        yield "A steady motion near the start", at_start.nearby_steady
    else:
        raise InputError("The start is not a steady motion, and none was found near it.")


def _shortened(labels: list[str]) -> list[str]:
    """Drop a free body's name from the front of its labels, if they can still be told apart."""
    last_words = [label.split()[-1] for label in labels]
    if len(set(last_words)) == len(labels):
        return last_words
    return labels


def _matrix_table(labels: list[str], a: Array, b: Array) -> QLabel:
    """Show A (n, n) and B (n, inputs) side by side, with the n states' labels."""
    headings = [escape(label) for label in labels]
    other_inputs = [""] * (b.shape[1] - 1)
    rows = [["", *headings, "B", *other_inputs]]
    for heading, a_row, b_row in zip(headings, a, b, strict=True):
        numbers = [with_minus_signs(f"{entry:z.4g}") for entry in (*a_row, *b_row)]
        rows.append([heading, *numbers])
    body = ""
    for row in rows:
        cells = "".join(f"<td align=right>{cell}</td>" for cell in row)
        body += f"<tr>{cells}</tr>"
    table = QLabel(f"<table width=100% cellspacing=3>{body}</table>")
    table.setTextFormat(Qt.TextFormat.RichText)
    return table
