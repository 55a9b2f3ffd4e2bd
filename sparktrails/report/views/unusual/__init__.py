"""The list of episodes, and the heatmap."""
