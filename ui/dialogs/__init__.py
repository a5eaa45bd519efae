"""The dialogs in which users choose a source, settings and notifications."""
