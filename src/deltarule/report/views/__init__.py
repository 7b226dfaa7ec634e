"""What the page shows for each kind of answer. A view picks and fills the panels."""

from deltarule.model.heads import Head
from deltarule.report.views.classes import ClassView
from deltarule.report.views.numbers import NumberView

View = ClassView | NumberView


def view_for(head: Head) -> type[View]:
    return NumberView if head.numeric else ClassView
