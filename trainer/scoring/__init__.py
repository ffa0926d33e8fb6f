"""Scores, and the page that shows them. Nothing here needs torch."""
