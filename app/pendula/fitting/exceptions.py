"""The two ways in which a fit of good input ends with no result."""

from collections.abc import Mapping

from pendula.errors import InputError, Message, PendulaError
from pendula.model.values import Values


class PoorFit(PendulaError):
    """The model does not follow the recording, so there is no result."""


class AmbiguousFit(InputError):
    """The recording allows several results, and there is none until the user has chosen.

    Args:
        question: What has to be decided.
        advice: How to type an answer. The window leaves this out, and shows buttons.
        answers: For each answer's label, the changes to the experiment's tables that give it.
    """

    def __init__(
        self, question: str, advice: str, answers: Mapping[str, Mapping[str, Values]]
    ) -> None:
        super().__init__(Message(question, " ", advice))
        self.question = question
        self._advice = advice
        self.answers = answers

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.question, self._advice, self.answers), self.__dict__
