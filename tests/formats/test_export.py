import sys

import pytest
from formats.specimens import specimen

from deltarule import MissingExtraError, ModelError, UsageError, WriteError
from deltarule.formats import book_weights, exporters
from deltarule.formats.export import export


@pytest.mark.parametrize(
    ("name", "given", "format"), [("NET.H", None, "c"), ("net.py", None, "python"), ("net.txt", "c", "c")]
)
def test_the_format_is_given_or_implied(tmp_path, name, given, format):
    facts = export(specimen(hidden=(5,), members=3), tmp_path / name, given)
    assert facts["format"] == format
    assert facts["bytes"] == (tmp_path / name).stat().st_size
    assert facts["multiplications"] == 3 * (10 * 5 + 5 * 2)
    assert (
        (b"#include <math.h>" in (tmp_path / name).read_bytes())
        == (format == "c")
        == ("stack_bytes" in facts)
    )


@pytest.mark.parametrize(("given", "message"), [(None, "give --format"), ("rust", "not 'rust'")])
def test_an_unknown_format_is_a_usage_error(tmp_path, given, message):
    with pytest.raises(UsageError, match=message):
        export(specimen(), tmp_path / "net.txt", given)
    assert not list(tmp_path.iterdir())


def test_the_books_weights_come_back_unchanged(tmp_path):
    text = b"1 0.500000 -2.000000 \n2 1.250000 \n2 -3.000000 \n"
    export(book_weights.parse(text, "weights.dat"), tmp_path / "again.dat", "book")
    assert (tmp_path / "again.dat").read_bytes() == text


def test_a_refusal_leaves_the_earlier_file(tmp_path):
    (tmp_path / "old.dat").write_text("kept")
    with pytest.raises(ModelError, match="biases"):
        export(specimen(), tmp_path / "old.dat", "book")
    assert (tmp_path / "old.dat").read_text() == "kept"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(WriteError, match="nowhere"):
        export(specimen(), tmp_path / "nowhere" / "net.h")


def test_only_onnx_needs_an_extra(tmp_path, monkeypatch):
    for package in ("onnx", "jinja2"):
        monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, f"{exporters.__name__}.onnx_graph", raising=False)
    monkeypatch.delattr(exporters, "onnx_graph", raising=False)
    assert (
        export(specimen(), tmp_path / "net.h")["bytes"] and export(specimen(), tmp_path / "net.py")["bytes"]
    )
    with pytest.raises(MissingExtraError, match=r"\[onnx\]"):
        export(specimen(), tmp_path / "net.onnx")
