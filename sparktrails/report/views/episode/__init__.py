"""One episode: its rows and its networks."""
