"""Alerts on their way to the desktop, chat services and webhooks. `notifier.Notifier` is the way in."""
