"""Turns words into the model's inputs."""
