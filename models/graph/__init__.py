"""The network as a picture: places, clusters, the links worth drawing, and labels."""
