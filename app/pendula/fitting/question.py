"""A recording that can be read in several ways, which give different results."""

from collections.abc import Mapping

from pendula.errors import InputError
from pendula.model.values import Values


class Question(InputError):
    """There is no result until the user has chosen.

    Each answer has a label, and the changes to the experiment's tables that give it. `advice` says how to type one.
    """

    def __init__(
        self, question: str, advice: str, answers: Mapping[str, Mapping[str, Values]]
    ) -> None:
        super().__init__(f"{question} {advice}")
        self.question, self._advice, self.answers = question, advice, answers

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.question, self._advice, self.answers), self.__dict__
