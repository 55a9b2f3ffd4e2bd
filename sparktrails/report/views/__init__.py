"""A folder for each view of a page: what it collects, its scripts, and its fixed text."""
