"""Indices, ranges and sums in one text: b[i+1]_x becomes b4_x, and a sum becomes its terms.

The result is ordinary text for the formula reader. Where each piece of it came from is noted, so
that a fault which the reader finds can be shown in what the user wrote.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from pendula.algebra.graph import Node, evaluate, walk
from pendula.cache.kept import kept
from pendula.errors import FormulaError, InputError, quoted
from pendula.model.formulas import MAX_WRITTEN_OUT, read_node
from pendula.model.tables import as_name, spelled_indices
from pendula.model.values import Number, Values

Indices = Mapping[str, int]  # the present number of each index, by its name

MAX_REPEATS = 10_000  # of parts, names and terms, in all
MAX_INDEX = 1_000_000
MAX_NESTED_SUMS = 10

RANGE = re.compile(r"\s*(?:(?P<index>[^\W\d]\w*)\s*=)?(?P<first>[^=]+?)\.\.(?P<last>[^=]+)")
# A number is matched too, so that the e of 1e3 is not taken for a name.
_WORD = re.compile(r"[0-9.]+(?:[eE][-+]?[0-9]+)?|(?P<name>[^\W\d][^\W⁰¹²³⁴⁵⁶⁷⁸⁹]*)")
_BRACKET_OR_COMMA = re.compile(r"[][(){},]")
_IN_SQUARE_BRACKETS = re.compile(r"\[([^][]*)")
_OPENING = re.compile(r"\s*\(")
_SUFFIX = re.compile(r"[^\W⁰¹²³⁴⁵⁶⁷⁸⁹]*")
_RANGE_FORM = "a range is written as in i = 1..N."


class Passage(NamedTuple):
    """The characters of a `text` from `start` to before `stop`."""

    text: str
    start: int
    stop: int

    @staticmethod
    def whole(text: str) -> "Passage":
        """Make the passage that is all of `text`."""
        return Passage(text, 0, len(text))

    @property
    def words(self) -> str:
        """Its characters, without the spaces round them."""
        return self.text[self.start : self.stop].strip()

    def fault(self, message: str) -> FormulaError:
        """Make an error with this `message`, by which the editor marks the passage."""
        start = self.text.find(self.words, self.start)
        return FormulaError(message, self.text, range(start, start + len(self.words)))

    def split(self) -> list["Passage"]:
        """Split it at each comma that is outside brackets, and end at a bracket that closes it."""
        parts = []
        start = self.start
        depth = 0
        for sign in _BRACKET_OR_COMMA.finditer(self.text, self.start, self.stop):
            if sign[0] in "([{":
                depth += 1
            elif depth and sign[0] != ",":
                depth -= 1
            elif not depth:
                parts.append(Passage(self.text, start, sign.start()))
                start = sign.end()
                if sign[0] != ",":
                    return parts
        return [*parts, Passage(self.text, start, self.stop)]


class _Fragment(NamedTuple):
    """Some `text` of a result, with the `source` that gave it at these `indices`."""

    text: str
    source: Passage
    indices: Indices


class Expander:
    """Writes out the indices and the sums in texts, within one limit for them all.

    Args:
        values: The values that a range or an index may use, not yet checked.

    Attributes:
        counts: Each value that a range or an index has used, by name.
        index_names: The name of each index that has had a range.
    """

    def __init__(self, values: Values) -> None:
        self._values = {unicodedata.normalize("NFKC", name): values[name] for name in values}
        self.counts: dict[str, int] = {}
        self.index_names: set[str] = set()
        self._repeats = 0
        self._characters = 0
        self._formulas: dict[tuple[str, ...], tuple[Node, list[str]]] = {}
        self._numbers: dict[tuple[object, ...], float] = {}
        self._sources: dict[str, list[_Fragment]] = {}  # by the text that they make

    # Texts

    def expanded(self, passage: Passage, indices: Indices) -> str:
        """Write out a `passage` of a formula or a name, at these `indices`."""
        fragments = []
        for fragment in self._fragments(passage, indices, depth=0):
            fragments.append(fragment)
            self._characters += len(fragment.text)
            if self._characters > MAX_WRITTEN_OUT:
                raise passage.fault(
                    f"written out, the formulas would pass the limit of {MAX_WRITTEN_OUT:,} "
                    "characters. Use a smaller count."
                )
        result = "".join(fragment.text for fragment in fragments)
        if result != passage.text:
            self._sources[result] = fragments
        return result

    def _fragments(self, passage: Passage, indices: Indices, depth: int) -> Iterator[_Fragment]:
        """Yield the pieces of a passage as it is written out, inside `depth` sums."""
        text = passage.text
        copied = passage.start
        position = passage.start
        while word := _WORD.search(text, position, passage.stop):
            position = word.end()
            if not word["name"]:
                continue
            rest = Passage(text, word.start(), passage.stop)
            if text.startswith("[", position) and not _is_function(word[0]):
                name = self._indexed_name(rest, indices)
                position = name.source.stop
                replacement: Iterator[_Fragment] = iter([name])
            elif word[0] in indices:
                source = Passage(text, *word.span())
                replacement = iter([_Fragment(f"({indices[word[0]]})", source, indices)])
            elif arguments := _arguments_of_sum(word, passage.stop):
                position = arguments[-1].stop + 1
                replacement = self._terms(arguments, indices, depth + 1)
            else:
                continue
            yield _Fragment(text[copied : word.start()], Passage(text, copied, rest.start), indices)
            yield from replacement
            copied = position
        yield _Fragment(text[copied : passage.stop], Passage(text, copied, passage.stop), indices)

    def _indexed_name(self, passage: Passage, indices: Indices) -> _Fragment:
        """Write out the name with which a passage begins, as b[i]_x or b[i, j]."""
        text = passage.text
        name = ""
        position = passage.start
        while True:
            letters = _SUFFIX.match(text, position, passage.stop)
            assert letters
            name += letters[0]
            position = letters.end()
            if not text.startswith("[", position, passage.stop):
                return _Fragment(name, Passage(text, passage.start, position), indices)
            inside = Passage(text, position + 1, passage.stop).split()
            if not text.startswith("]", inside[-1].stop, passage.stop):
                raise Passage(text, position, position + 1).fault("this '[' is never closed.")
            if not letters[0]:  # b[i][j] is b[i, j], so that 1 and 11 differ from 11 and 1
                name += "_"
            name += "_".join(str(self._index(part, indices)) for part in inside)
            position = inside[-1].stop + 1

    def _terms(
        self, arguments: Sequence[Passage], indices: Indices, depth: int
    ) -> Iterator[_Fragment]:
        """Yield the pieces of a sum, whose arguments are a formula and its ranges."""
        term, *ranges = arguments
        if depth > MAX_NESTED_SUMS:
            raise term.fault(f"sums are nested too deeply: the limit is {MAX_NESTED_SUMS}.")
        start = Passage(term.text, term.start - 1, term.start)
        end = Passage(term.text, term.stop, term.stop + 1)
        repeats = self.repeats(ranges, indices)
        if not repeats:
            yield _Fragment("(0)", term, indices)
            return
        for number, inner in enumerate(repeats):
            yield _Fragment("+(" if number else "((", start, inner)
            yield from self._fragments(term, inner, depth)
            yield _Fragment(")", end, inner)
        yield _Fragment(")", end, indices)

    # Ranges and numbers

    def repeats(self, ranges: Sequence[Passage], indices: Indices) -> list[Indices]:
        """List every setting of the indices that have these `ranges`, with the outer `indices`.

        A later range may use an earlier one's index.
        """
        repeats = [indices]
        for passage in ranges:
            found = RANGE.fullmatch(passage.text, passage.start, passage.stop)
            if not found or not found["index"]:
                raise passage.fault(_RANGE_FORM)
            name = found["index"]
            self.check_index_name(Passage(passage.text, *found.span("index")), repeats)
            repeats = [
                {**outer, name: number}
                for outer in repeats
                for number in self.numbers_in(passage, outer)
            ]
        return repeats

    def check_index_name(self, passage: Passage, repeats: Sequence[Indices]) -> None:
        """Refuse an index, whose name is the `passage`, if the `repeats` or a value have that."""
        name = passage.words
        as_name(name)
        if repeats and name in repeats[0]:
            raise passage.fault(f"the index {quoted(name)} is in use already. Choose another.")
        if name in self._values:
            raise passage.fault(f"{quoted(name)} is a value, so it cannot be an index too.")
        if name in ("x", "y", "z"):
            raise passage.fault(f"{quoted(name)} is an axis, so it cannot be an index too.")
        self.index_names.add(name)

    def numbers_in(self, passage: Passage, indices: Indices) -> range:
        """Read a `passage` such as 1..N at these `indices`. Both its ends are in the result.

        It may be empty, as 1..N-1 is for one mass, or j = i+2..N for the last two i.
        """
        found = RANGE.fullmatch(passage.text, passage.start, passage.stop)
        if not found:
            raise passage.fault(_RANGE_FORM)
        ends = [Passage(passage.text, *found.span(end)) for end in ("first", "last")]
        first, last = (self._whole_number(end, indices) for end in ends)
        used = {name for end in ends for name in self._formula(end, indices)[1]}
        if last < first and used.isdisjoint(indices) and (last < first - 1 or not used):
            raise passage.fault(
                f"{quoted(passage.words)} runs backwards, from {first:,} to {last:,}."
            )
        count = max(0, last - first + 1)
        self._repeats += max(1, count)
        if self._repeats > MAX_REPEATS:
            raise passage.fault(
                f"{quoted(passage.words)} makes too many: the limit is {MAX_REPEATS:,} parts, "
                "names and terms in all."
            )
        return range(first, last + 1)

    def _index(self, passage: Passage, indices: Indices) -> int:
        """Work out what is between a name's square brackets."""
        if ".." in passage.words:
            raise passage.fault("a range of names can stand only in a list, or as a key.")
        number = self._whole_number(passage, indices)
        if not 0 <= number <= MAX_INDEX:
            raise passage.fault(
                f"the index {quoted(passage.words)} is {number:,}{_at(indices)}, "
                f"and must be from 0 to {MAX_INDEX:,}."
            )
        return number

    def _whole_number(self, passage: Passage, indices: Indices) -> int:
        """Work out a formula of indices and counts, and refuse a fraction."""
        formula, names = self._formula(passage, indices)
        inputs = {name: indices[name] if name in indices else self._count(name) for name in names}
        key = (formula, *inputs.values())
        if key not in self._numbers:
            self._numbers[key] = float(evaluate([formula], inputs)[0])
        number = self._numbers[key]
        if not round(number, 9).is_integer():
            raise passage.fault(
                f"{quoted(passage.words)} is {number:g}{_at(indices)}, and must be a whole number."
            )
        return round(number)

    def _formula(self, passage: Passage, indices: Indices) -> tuple[Node, list[str]]:
        """Read an index or the end of a range, and list the names that it uses."""
        key = (passage.words, *indices)
        if key not in self._formulas:
            words = [word["name"] for word in _WORD.finditer(passage.words) if word["name"]]
            for word in words:
                if not (word in indices or word in self._values or _is_function(word)):
                    raise passage.fault(
                        f"{quoted(word)} is neither an index here, nor a value. "
                        f'Give it a range, as in "{word} = 1..N", or a number in [values].'
                    )
            names = tuple(word for word in words if word in indices or word in self._values)
            try:
                formula = read_node(passage.words, names)
            except InputError as error:
                raise passage.fault(str(error)) from None
            self._formulas[key] = (formula, [part.name for part in walk([formula]) if part.name])
        return self._formulas[key]

    def _count(self, name: str) -> int:
        """Read a value that a range or an index uses."""
        if name not in self.counts:
            try:
                self.counts[name] = Number(name, 0, "", whole=True).read(self._values[name])
            except InputError:
                given = quoted(self._values[name])
                message = f"it is a count, so it must be a whole number, not {given}."
                raise CountError(message, name) from None
        return self.counts[name]

    # Faults

    @contextmanager
    def faults_as_written(self) -> Iterator[None]:
        """Make any fault that is found in a written-out text point into the text as written."""
        try:
            yield
        except CountError as error:  # it lies in [values], whichever part came upon it
            raise InputError(error.fault, key=error.name) from None
        except FormulaError as error:
            if error.formula in self._sources:
                _move_to_source(error, self._sources[error.formula])
            raise


class CountError(InputError):
    """The `fault` of the value of this `name`, which cannot be a count."""

    def __init__(self, fault: str, name: str) -> None:
        super().__init__(fault, key=name, name=name)
        self.fault = fault


def _move_to_source(error: FormulaError, fragments: Sequence[_Fragment]) -> None:
    """Change an error in the text that some fragments make, into one in their source."""
    fragment, first = _source_of(error.span.start, fragments)
    _, last = _source_of(max(error.span.start, error.span.stop - 1), fragments)
    text, source, indices = fragment
    span = range(first.start, max(first.stop, last.stop))
    old_place = f"character {error.span.start + 1} of {quoted(error.formula)}"
    message = str(error).replace(old_place, f"character {span.start + 1} of {quoted(source.text)}")
    if f"Unknown name {quoted(text)}" in message and text != source.words:
        # A list of the other names would be long, and the nearest of them is seldom meant.
        message = message[: message.index("Unknown name")]
        message += f"Unknown name {quoted(text)}, which is {source.words}{_at(indices)}."
        if "_" not in source.words.rpartition("]")[2]:
            message += f' If that is a fixed end, add it to `define`, as in "{text}" = 0.'
    elif indices and spelled_indices(indices) not in message:
        message = f"{message.removesuffix('.')}. That is{_at(indices)}."
    error.args = (message,)
    error.formula = source.text
    error.span = span


def _source_of(position: int, fragments: Sequence[_Fragment]) -> tuple[_Fragment, range]:
    """Find the fragment that has a character of a result, and what was written for that."""
    for fragment in fragments:
        source = fragment.source
        if position < len(fragment.text):
            if fragment.text == source.text[source.start : source.stop]:
                return fragment, range(source.start + position, source.start + position + 1)
            return fragment, range(source.start, source.stop)
        position -= len(fragment.text)
    return fragment, range(source.stop, source.stop + 1)  # where the text ends


def _arguments_of_sum(word: re.Match[str], stop: int) -> list[Passage]:
    """List the arguments if the word begins a sum. Without a range, it may be a user's name."""
    text = word.string
    opening = _OPENING.match(text, word.end(), stop)
    if word[0].lower() != "sum" or not opening:
        return []
    arguments = Passage(text, opening.end(), stop).split()
    if len(arguments) < 2 or not re.search(r"\.\.|=", arguments[-1].words):
        return []
    if not text.startswith(")", arguments[-1].stop, stop):
        raise Passage(text, opening.end() - 1, opening.end()).fault("this '(' is never closed.")
    return arguments


def _is_function(word: str) -> bool:
    """Say whether a word is a function's name, so that sin[x] stays a call."""
    from pendula.algebra.functions import ALL_FUNCTIONS

    return word.lower() in ALL_FUNCTIONS


def _at(indices: Indices) -> str:
    """Say at which indices something is so, to follow its mention in a message."""
    if not indices:
        return ""
    return f" at {spelled_indices(indices)}"


def read_indexed(text: str, counts: Mapping[str, int] | None, *arguments: Any) -> Node:
    """Read a formula that may have indices and sums, such as a map's measure, onto the graph.

    Args:
        text: The formula.
        counts: The system's counts, or None if it has no repetition.
        *arguments: The next four arguments of `read_node`.
    """
    if ".." not in text and not _has_indices(text, counts, names=arguments[0]):
        return read_node(text, *arguments)
    return _read_written_out(text, tuple((counts or {}).items()), arguments)


def _has_indices(text: str, counts: Mapping[str, int] | None, names: Sequence[str]) -> bool:
    """Say whether the square brackets of a `text` hold indices, in a system with these `counts`.

    Without counts, none of the system's `names` can be in an index. So l[1 - cos(a)] is a product.
    """
    if counts is None or "[" not in text:
        return False
    if counts:
        return True
    bracketed = " ".join(_IN_SQUARE_BRACKETS.findall(text))
    return {word["name"] for word in _WORD.finditer(bracketed)}.isdisjoint(names)


@kept
def _read_written_out(
    text: str, counts: tuple[tuple[str, int], ...], arguments: tuple[Any, ...]
) -> Node:
    expander = Expander(dict(counts))
    with expander.faults_as_written():
        plain = expander.expanded(Passage.whole(text), {})
        names, coordinates, is_condition, conditions = arguments
        return read_node(plain, names, coordinates, is_condition, conditions, is_written_out=True)
