"""What an asset's own moves are about to cost a hedge, and which alerts that makes loud."""
