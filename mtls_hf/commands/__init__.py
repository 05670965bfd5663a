"""One module or folder for each public call."""
