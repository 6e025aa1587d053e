"""Many holograms from one set of options: moving traps, a video's frames, and a batch of pictures."""
