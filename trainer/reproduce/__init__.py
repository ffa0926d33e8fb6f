"""`reproduce`: the paper's tables, and MM-Fi's splits."""
