"""The sequential test: predict each asset from its neighbours, and weigh the evidence of a change."""
