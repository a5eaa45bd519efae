"""Price files as traders have them. `reader.read_files` is the way in."""
