"""Where prices come from: an exchange, files or the demo."""
