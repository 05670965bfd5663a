"""The parts of the network below its heads."""
