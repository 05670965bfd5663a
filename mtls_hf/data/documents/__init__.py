"""Reads the text of XML, HTML and Word files and of a table's column, with the place of each paragraph or row."""
