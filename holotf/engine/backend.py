"""Import and configuration of TensorFlow. The host process's logging and environment are left unchanged."""

import math
import os
from functools import cache

import numpy as np

from holotf.errors import HolotfError

__all__ = ["tf", "tfp"]

# XLA's cache of machine code is an in-memory directory, so neither a full disk nor a corrupt file can fail it.
XLA_CACHE_DIRECTORY = "ram://holotf"

# TensorFlow reads these at initialisation, so a host that has initialised it, or has set them, keeps its own values.
_SETTINGS = {
    # A pooled allocator avoids page faults on newly allocated memory: a third of a step's time on a large panel.
    "TF_CPU_ALLOCATOR_USE_BFC": "true",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",  # otherwise one process reserves all of a GPU's memory
    "TF_XLA_FLAGS": f"--tf_xla_persistent_cache_directory={XLA_CACHE_DIRECTORY} "
    "--tf_xla_persistent_cache_device_types=CPU",
}

_added = _SETTINGS.keys() - os.environ.keys()
os.environ.update({name: _SETTINGS[name] for name in _added})
try:
    # Imported before TensorFlow, TensorFlow Probability loads only the parts that are used.
    import tensorflow_probability as tfp  # isort: skip
    import tensorflow as tf
    from tensorflow.compiler.tf2xla.python import xla

    # TF32 keeps 10 bits of a matrix product's mantissa: a tenth of the calibration's finite differences would be noise.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    tf.zeros(1)
except ImportError as error:  # on Windows, TensorFlow's message names any missing runtime library
    raise HolotfError(f"TensorFlow cannot be loaded. {' '.join(str(error).split())[-600:]}") from error
finally:
    for _name in _added:
        del os.environ[_name]


@cache
def is_xla_available() -> bool:
    """Return whether XLA compiles a small FFT in this build of TensorFlow. `HOLOTF_XLA=1` or `0` overrides that."""
    if choice := os.environ.get("HOLOTF_XLA"):
        return choice == "1"
    spectrum = tf.function(lambda field: tf.signal.fft(fusion_barrier(field)), jit_compile=True, autograph=False)
    try:
        return np.allclose(spectrum(tf.ones(2, tf.complex64)), [2, 0])
    except tf.errors.OpError:
        return False


def fusion_barrier(values: tf.Tensor) -> tf.Tensor:
    """Make XLA compute `values` in a separate loop. Fused with a pad or a sum, that loop is not vectorised."""
    return xla.optimization_barrier(values)[0] if tf.__internal__.get_enclosing_xla_context() else values


def force_row_major(values: tf.Tensor) -> tf.Tensor:
    """Make XLA store `values` in row-major order. Otherwise it defers a transpose into a later loop, slowing it."""
    return tf.reshape(fusion_barrier(tf.reshape(values, [-1])), values.shape)


def get_device_type() -> str:
    """Return "GPU" if TensorFlow has one, and otherwise "CPU"."""
    return "GPU" if tf.config.list_logical_devices("GPU") else "CPU"


@cache
def describe_devices() -> str:
    """Return each GPU's model and compute capability, on which a compiled program depends."""
    return repr([tf.config.experimental.get_device_details(gpu) for gpu in tf.config.get_visible_devices("GPU")])


@cache
def get_device_memory() -> float:
    """Return the bytes that TensorFlow may use on the first GPU; infinite if there is none."""
    from tensorflow.python.client.device_lib import list_local_devices

    gpus = list_local_devices() if get_device_type() == "GPU" else []
    return next((float(gpu.memory_limit) for gpu in gpus if gpu.device_type == "GPU"), math.inf)
