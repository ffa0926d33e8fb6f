"""From sessions to batches, without holding them in memory."""
