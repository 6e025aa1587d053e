"""The optical model as a differentiable Keras layer."""

import io
from typing import Any

from holotf.bench import Bench, load_bench
from holotf.bench.faults import get_nominal_realisation
from holotf.engine.backend import tf
from holotf.engine.fields import compute_intensity, scale_field
from holotf.engine.optical_model import Accuracy, build_optical_model
from holotf.errors import HolotfError
from holotf.targets.sampling import Axis, Lattice


@tf.keras.utils.register_keras_serializable("holotf")
class ForwardModel(tf.keras.layers.Layer):
    """A Keras layer from a hologram's phase to the replay field's intensity; `holotf.forward_model` builds one.

    The phase is not quantised to the panel's levels. The layer computes in float32 under any mixed-precision policy.

    Args:
        bench: The panel, beam and calibration.
        lattice: The samples of the replay field.
        curvature: pitch² / (λ z) of the plane; 0 is the far field.
        **layer_options: Keywords of `tf.keras.layers.Layer`.

    Attributes:
        x: The position of each output column, as a fraction of the replay field.
        y: The position of each output row, in the same unit.
    """

    def __init__(self, bench: Bench, lattice: Lattice, curvature: float, **layer_options: Any) -> None:
        super().__init__(**layer_options | {"dtype": "float32"})
        self.bench, self.y, self.x = bench, lattice.y_axis.positions, lattice.x_axis.positions
        model = build_optical_model(bench, get_nominal_realisation(bench), lattice, [curvature], Accuracy.LAYER)
        scale = lattice.y_axis.period * lattice.x_axis.period / model.incident_power

        @tf.custom_gradient
        def simulate_intensity(phases: tf.Tensor) -> Any:
            replays = tf.map_fn(lambda phase: model.forward(phase)[0], phases, fn_output_signature=tf.complex64)

            def compute_gradient(intensity_gradient: tf.Tensor) -> tf.Tensor:
                replay_gradients = scale_field(replays, 2 * scale * tf.linalg.matrix_transpose(intensity_gradient))
                frames = replay_gradients[:, None], phases
                return tf.map_fn(lambda frame: model.adjoint(*frame), frames, fn_output_signature=tf.float32)

            return scale * tf.linalg.matrix_transpose(compute_intensity(replays)), compute_gradient

        # Closures, since Keras would wrap the tuples in an attribute to track them.
        self._compute_intensity = lambda phases: simulate_intensity(model.wrap_phase(phases))
        self._get_geometry = lambda: {"lattice": [list(map(int, axis)) for axis in lattice], "curvature": curvature}

    def call(self, phase: tf.Tensor) -> tf.Tensor:
        """Return the replay field's intensity.

        Args:
            phase: Radians, (..., rows, columns).

        Returns:
            Intensity as float32 (..., len(y), len(x)), where 1 is all the power spread uniformly over the field.
        """
        if (shape := self.bench.slm.size[::-1]) != tuple(phase.shape[-2:]):
            raise HolotfError(f"The phase must end in the panel's (rows, columns), {shape}, not {tuple(phase.shape)}.")
        replayed = self._compute_intensity(tf.reshape(phase, (-1, *shape)))
        replayed = tf.reshape(replayed, tf.concat([tf.shape(phase)[:-2], [len(self.y), len(self.x)]], 0))
        return tf.ensure_shape(replayed, self.compute_output_shape(phase.shape))

    def compute_output_shape(self, input_shape: Any) -> tuple[Any, ...]:
        return (*input_shape[:-2], len(self.y), len(self.x))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self._get_geometry(), "bench": self.bench.to_json().decode()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "ForwardModel":
        bench, lattice = load_bench(io.BytesIO(config["bench"].encode())), Lattice(*map(Axis._make, config["lattice"]))
        return cls(bench, lattice, **{name: config[name] for name in config.keys() - {"bench", "lattice"}})
