"""What every panel builds on: appearance, session, background tasks, plots and tables."""
