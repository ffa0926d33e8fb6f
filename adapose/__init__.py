"""Human poses from WiFi.

`cli` and `workflows` are the top layer. The stages (`router`, `deploy`, `collector`, `labeler`, `trainer`, `server`,
`simulator`) sit below them. Everything else in this package is the core that the stages share.
"""

import os

# ONNX Runtime reports to Microsoft unless this is set before it loads. Its reports would show when poses are estimated.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# By default torch's threads spin while they wait for each other. If another program holds a core, they spin for the
# thread that has none, and a run takes up to a hundred times as long.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
