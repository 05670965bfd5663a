"""Trains one model on several languages."""
