"""Making sessions: recording, import and export."""
