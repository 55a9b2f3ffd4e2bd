"""From journal files to the rows of the `events` table: survey each file, parse its pieces, merge the days."""
