"""Human poses from WiFi.

`cli` and `workflows` are the top layer. The stages (`collector`, `labeler`, `trainer`, `server`, `simulator`) sit below
them. Everything else in this package is the core that the stages share.
"""
