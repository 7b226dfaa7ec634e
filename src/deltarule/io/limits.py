"""How much the readers take. Anything past these is refused before it can use up memory."""

COLUMNS = 100_000
LINE_BYTES = 16 * 2**20
CLASSES = 10_000
CATEGORIES = 250_000  # in one column; an input with more is free text, or is left out
CATEGORY_LETTERS = 16_000_000  # their labels' total length
WORKBOOK_BYTES = 512 * 2**20  # unpacked
WORKBOOK_CELLS = 20_000_000  # in the rectangle that one sheet's cells span
GZIP_RATIO = 500  # real tables shrink up to about 100 times, and gzip's own ceiling is 1,032
GZIP_GRACE_BYTES = 64 * 2**20  # unpacked, before the ratio counts
