"""From a `Request`, which holds what the user set, to a `Plan`, which resolves the rest. Nothing needs TensorFlow."""
