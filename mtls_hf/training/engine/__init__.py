"""The loop, the run folder, the hardware and the sampler, which all training shares."""
