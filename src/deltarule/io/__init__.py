"""From bytes to cells: text, pattern files, frames and workbooks. Nothing here knows of models."""
