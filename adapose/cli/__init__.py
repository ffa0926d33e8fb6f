"""The command line: the top layer, with `workflows`. Each command is a thin call to a function of a stage."""
