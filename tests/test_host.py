"""holotf imported by a host program, whose TensorFlow configuration it must not change."""

import os
import pickle
import subprocess
import sys

import holotf

HOST_SCRIPT = """
import logging, os, sys
import tensorflow as tf
tf.get_logger().setLevel("INFO")
import holotf
environment = dict(os.environ)
for name in ("lbfgs", "adam", "gs"):
    assert holotf.compute(sys.argv[1], size=(64, 64), frames=2, algorithm=name, iterations=40).psnr > 21, name
from holotf.engine import backend
assert not backend.is_xla_available() and "tf_keras" in tf.keras.optimizers.Adam.__module__
assert tf.get_logger().level == logging.INFO and dict(os.environ) == environment
"""


def test_compute_without_xla_under_legacy_keras_preserves_logging_and_environment(photo_file):
    env = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    env |= {"HOLOTF_XLA": "0", "TF_USE_LEGACY_KERAS": "1"}
    finished = subprocess.run([sys.executable, "-c", HOST_SCRIPT, photo_file], env=env, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


def test_result_is_unpickled_read_and_saved_without_tensorflow(photo, tmp_path):
    result = holotf.compute(photo, size=(128, 128), model="grid", levels=256, algorithm="gs", iterations=5)
    script = (
        "import pickle, sys; sys.modules['tensorflow'] = None; result = pickle.load(sys.stdin.buffer)\n"
        "result.save(sys.argv[1]); print(result.scores)"
    )
    command = [sys.executable, "-c", script, tmp_path / "h.zip"]
    printed = subprocess.run(command, input=pickle.dumps(result), capture_output=True, check=True).stdout
    assert printed.decode().strip() == str(result.scores) and "optical_psnr" in result.scores
