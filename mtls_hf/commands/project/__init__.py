"""`project`."""
