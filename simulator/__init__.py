"""Rooms, bodies and a stand-in router, for the demo, tests and benchmarks. docs/simulator.md has the physics."""
