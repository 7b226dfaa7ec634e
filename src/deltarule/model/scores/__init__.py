"""How close answers are to their targets, added up block by block in bounded memory."""

from deltarule.model.scores.classes import ClassScores, log_loss
from deltarule.model.scores.numbers import NumberScores

__all__ = ["ClassScores", "NumberScores", "log_loss"]
