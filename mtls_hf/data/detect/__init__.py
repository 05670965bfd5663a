"""Works out a file's format, its layout, and which column holds what."""
