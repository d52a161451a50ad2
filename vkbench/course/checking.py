"""`check`: the verdict on a student's answer."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import one_of, real_array
from ..systems.bases import Kautz
from .exercises import EXERCISES, PAIR, Exercise

_COLOURS = {True: "#009E73", False: "#D55E00", None: "#888888"}


@dataclass(frozen=True, repr=False)
class Verdict:
    """`correct` is None while the exercise is unanswered."""

    correct: bool | None
    message: str

    def __bool__(self) -> bool:
        return bool(self.correct)

    def __repr__(self) -> str:
        return self.message

    def _repr_html_(self) -> str:
        look = f"border-left: 4px solid {_COLOURS[self.correct]}; padding: 4px 10px"
        return f'<div style="{look}">{html.escape(self.message)}</div>'


def check(exercise: str, answer: Any) -> Verdict:
    """Judge the answer to an exercise. A missing or wrong answer is never an error.

    Parameters
    ----------
    exercise : str
        Its name in the lesson, such as "1a".
    answer : a number, or a list or table of numbers
        Where a pair (b, c) is asked for, a `vk.Kautz` will do.

    Returns
    -------
    Verdict
        `correct` is True, False, or None while unanswered, and `message` has the hint.

    Examples
    --------
    >>> vk.course.check("2a", ...)
    Exercise 2a is not answered yet: replace the dots with one number.
    """
    task = EXERCISES[one_of("exercise", exercise, EXERCISES)]
    parts = answer if isinstance(answer, list | tuple) else [answer]
    if any(part is ... or part is None for part in parts):
        return Verdict(None, f"Exercise {exercise} is not answered yet: replace the dots with {task.form}.")
    fault = _fault(task, answer)
    return Verdict(False, f"✗ Not yet. {fault}") if fault else Verdict(True, "✓ Correct.")


def _fault(task: Exercise, answer: Any) -> str:
    """What is wrong with an answer, in the student's terms; empty if it is right."""
    wanted = f"The answer should be {task.form}."
    if task.form == PAIR:
        if isinstance(answer, Kautz):
            answer = answer.b, answer.c
        elif any(isinstance(part, complex) for part in (answer if np.iterable(answer) else [answer])):
            return f"That is a pole. {wanted} For a complex pole p, c = -|p|² and b = 2 Re(p) / (1 + |p|²)."
    try:
        values = np.squeeze(real_array("The answer", answer))
    except ValueError:
        return wanted
    if values.shape != task.shape:
        return wanted
    if task.form == PAIR and np.abs(values).max() >= 1:
        return "Both b and c must lie strictly between -1 and 1, or the poles are unstable."
    with np.errstate(all="ignore"):
        outcome = task.passes(values)
    return outcome if isinstance(outcome, str) else "" if outcome else task.hint
