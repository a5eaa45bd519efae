"""The sequential test: predict each asset from its neighbours, and break_odds the evidence of a change."""
