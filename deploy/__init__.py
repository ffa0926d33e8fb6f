"""Flashing, setting up and diagnosing routers over SSH."""
