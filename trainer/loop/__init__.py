"""The one optimisation loop: where it runs, and how it survives being stopped."""
