"""What the pages of `correct`, `serve` and the report share: a server, its guard, fonts, styles and the drawing."""
