"""A custom loss that weights errors in dark regions ten times as much, to darken the background of the text."""

import tensorflow as tf

import holotf


def penalise_stray_light(replayed: tf.Tensor, target_intensity: tf.Tensor) -> tf.Tensor:
    """Return each sample's loss. Both arguments are intensities, in units of the target's mean."""
    error = tf.square(tf.sqrt(replayed + 1e-9) - tf.sqrt(target_intensity))
    return tf.where(target_intensity < 0.01, 10 * error, error)


default_result = holotf.compute(text="holotf", size=(128, 128), levels=256, window=(0.3125, 0.0625, 0.375, 0.375))
custom_result = holotf.compute(
    text="holotf",
    size=(128, 128),
    levels=256,
    window=default_result.settings.window,
    loss=penalise_stray_light,
    start=default_result,
)

for name, result in (("Cross entropy", default_result), ("Dark first", custom_result)):
    view = result.views[0]
    print(f"{name}: the black is {(view.reconstruction[view.target < 0.01] ** 2).mean():.1e} of white")
custom_result.save("dark-lettering.zip")
