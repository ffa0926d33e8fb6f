"""What runs on the routers: the agent's C source, its scripts, and its build."""
