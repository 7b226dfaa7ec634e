"""The format that a file's name promises, so that no other is written under it."""

from pathlib import Path

from deltarule.errors import UsageError
from deltarule.formats.atomic import FilePath

# What we write: each in words, with the endings that promise it. A model file is JSON.
_WRITTEN = {
    "book": ("plain text in the book's layout", ()),
    "csv": ("a CSV table", (".csv",)),
    "model": ("a model file in JSON", (".json",)),
    "html": ("an HTML page", (".html", ".htm")),
    "c": ("a C header", (".h", ".c", ".hh", ".hpp", ".cc", ".cpp", ".ino")),
    "python": ("a Python module", (".py",)),
    "onnx": ("an ONNX graph", (".onnx",)),
}
_NEVER_WRITTEN = {
    "workbooks": ".xlsx .xlsm .xlsb .xls .ods .numbers",
    "tables": ".tsv .tab .psv .arff .parquet .pq .feather .arrow .ipc .orc .avro",
    "statistics": ".dta .sav .sas7bdat .rds .rdata",
    "databases": ".db .sqlite .sqlite3 .duckdb .sql",
    "structured text": ".jsonl .ndjson .xml .yaml .yml .toml .ipynb",
    "arrays": ".npy .npz .mat .h5 .hdf5 .hdf .nc",
    "models": ".pkl .pickle .joblib .skops .pt .pth .safetensors .keras .pb .tflite .ort .pmml .mlmodel",
    "documents": ".pdf .doc .docx .odt .rtf .ppt .pptx .md .tex",
    "pictures": ".png .jpg .jpeg .gif .svg .webp .tif .tiff .eps",
    "archives": ".gz .bz2 .xz .zst .lz4 .zip .7z .rar .tar .tgz",
    "code": ".js .ts .java .cs .go .rs .r .jl .wasm",
}
_PROMISES = {suffix: kind for kind, suffixes in _NEVER_WRITTEN.items() for suffix in suffixes.split()}
_PROMISES |= {suffix: format for format, (_, suffixes) in _WRITTEN.items() for suffix in suffixes}
_ADVICE = {
    "book": "end the name in .dat or .txt, or for a table of predictions in .csv",
    "model": "end the name in .dat or .json; `deltarule export` writes other formats",
}


def check_suffix(path: FilePath, format: str) -> None:
    """An ending that promises nothing, such as .dat or .txt, suits any format."""
    suffix = Path(path).suffix.lower()
    if _PROMISES.get(suffix, format) != format:
        contents, suffixes = _WRITTEN[format]
        advice = _ADVICE.get(format) or f"end the name in {suffixes[0]}"
        raise UsageError(f"{path} would hold {contents}, which is not what {suffix} means: {advice}")
