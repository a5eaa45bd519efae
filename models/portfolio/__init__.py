"""Numerics of many holdings at once: their covariance, hedges, clusters and value at risk."""
