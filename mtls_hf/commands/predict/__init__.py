"""`predict`."""
