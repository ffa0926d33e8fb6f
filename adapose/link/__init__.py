"""The connection to the receiving router. docs/link.md specifies it."""
