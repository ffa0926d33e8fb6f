"""Networks, training, adaptation and evaluation. Only training and adaptation need torch."""
