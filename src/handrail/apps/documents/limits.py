"""How large a document may be."""

MAX_TEXT_BYTES = 5_000_000
MAX_BINARY_BYTES = 100_000_000  # PDF and Word files are mostly pictures
