"""The values that pass between the other packages, and the plumbing that all of them need."""
