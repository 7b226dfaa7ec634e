"""Files that deltarule writes and reads back: models, results and exported code."""
