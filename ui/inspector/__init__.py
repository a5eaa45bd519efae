"""The inspector: the selected asset, and why it alerted."""
