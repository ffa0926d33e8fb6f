"""Jobs that chain several stages: the top layer, with `cli`."""
