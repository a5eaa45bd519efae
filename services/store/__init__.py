"""What monitoring records, in SQLite files in the user's data folder."""
