"""The assets-by-time heatmap."""
