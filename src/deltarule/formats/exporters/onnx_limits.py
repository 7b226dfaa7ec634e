"""Where an ONNX graph's inputs cannot say all that `predict`'s can."""

from dataclasses import replace

import numpy as np

from deltarule.data.schema import Block, Floats
from deltarule.errors import ModelError
from deltarule.formats.exporters.typical_rows import typical_rows
from deltarule.model.arithmetic.device import Device
from deltarule.model.trained import Trained
from deltarule.settings.wording import listed

NULL_TEXTS = ("None", "nan", "<NA>")  # ONNX has no null, and its Python runtime passes str(value)
NOTED, REFUSED = 1e-4, 1e-2  # changes in the predictions, over their standard deviation


def null_like_labels(model: Trained) -> list[str]:
    """A note for each column in which a null would be taken for a category."""
    return [
        f'ONNX cannot tell a null from the category {listed(texts)} of {column.name}: pass "" for missing'
        for column in model.schema.inputs
        if (texts := [text for text in NULL_TEXTS if text in column.codes])
    ]


def check_float_matrix(model: Trained) -> list[str]:
    """Refuse a model whose predictions change if its inputs and outputs are floats; note a small change."""
    if (rows := typical_rows(model)[0]) is None:
        return []
    exact, block = replace(model, device=None), rows if isinstance(rows, Block) else _block(model, rows)
    before = exact.answer(exact.sources(block))
    after = Device.held(exact.answer(replace(model, device=Device("float")).sources(block)))
    changes = _relative_changes(before, after)
    # A rare class's probability hardly varies, so it is judged beside all the others.
    change = changes.max() if model.head.numeric else _relative_changes(before.ravel(), after.ravel())
    if change <= NOTED:
        return []
    used, names = model.used_inputs, model.inputs
    values = np.column_stack([block.inputs[:, used], before])
    coarsest = [*(names[j] for j in used), *model.head.names][
        _relative_changes(values, Device.held(values)).argmax()
    ]
    effect = (
        f"a float rounds {coarsest}, which moves the predictions by {change:.2%} of their standard deviation"
    )
    if change > REFUSED:
        raise ModelError(f"--matrix takes and gives floats, and {effect}: without --matrix, ONNX has doubles")
    return [effect]


def _block(model: Trained, sources: Floats) -> Block:
    """With no text, which no exported model reads."""
    texts = sum(column.kind.needs_text for column in model.schema.inputs)
    return Block(sources[:, : len(model.inputs)].copy(), texts=np.full((len(sources), texts), "", object))


def _relative_changes(before: Floats, after: Floats) -> Floats:
    """For each column, the RMS change over the standard deviation. It is 0 for a constant."""
    known = np.ma.masked_invalid(before)
    with np.errstate(all="ignore"):
        return np.ma.filled(np.ma.sqrt(np.square(after - known).mean(axis=0)) / known.std(axis=0), 0.0)
