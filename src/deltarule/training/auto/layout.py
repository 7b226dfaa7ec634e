"""What a search starts from: the encoding of the rows, and each candidate's untrained networks."""

from dataclasses import dataclass, field

from deltarule.model.ensemble import Ensemble
from deltarule.model.network import Network
from deltarule.model.trend import Term
from deltarule.settings.training import Plan
from deltarule.training.auto.masks import Mask
from deltarule.training.chunks import View
from deltarule.training.encoding.encoder import Encoder


@dataclass(frozen=True)
class Entry:
    """One candidate, as it is for this table."""

    name: str
    plan: Plan
    view: View
    starts: tuple[Network, ...]  # one for each member, which takes only the features of the view
    first: int  # the first member's number, which is a multiple of the number of folds
    promise: float | None = None  # as the candidate's; None if it is always fitted
    overshoots: bool = False  # its features go on a little past the training range


@dataclass(frozen=True)
class WarmStart:
    """The model that --from gave. Its networks keep their places and their ensemble weights."""

    model: Ensemble
    places: tuple[tuple[int, ...], ...]  # of each entry's members among its networks


@dataclass(frozen=True)
class Layout:
    encoder: Encoder
    plan: Plan  # whose folds, seed and weighting of the rows hold for every entry
    entries: tuple[Entry, ...]
    masks: tuple[Mask, ...] = ()
    notes: list[str] = field(default_factory=list)
    patient: bool = True  # a member may stop once it no longer improves
    start: WarmStart | None = None
    overlap: tuple[Term, ...] = ()  # the parts of a weak trend that lie within that overshoot
