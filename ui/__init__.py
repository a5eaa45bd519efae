"""The window: draws snapshots and sends the user's choices."""
