"""The list of incidents and notices."""
