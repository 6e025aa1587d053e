"""Each stage's adjoint by the dot-product identity, and the whole gradient by autodiff and finite differences."""

import numpy as np
import physics
import pytest

from holotf.api import create_plan
from holotf.bench import Bench, Slm
from holotf.bench.fringing import compute_gaussian_taps
from holotf.engine.backend import tf
from holotf.engine.crosstalk import Crosstalk
from holotf.engine.fields import compute_intensity
from holotf.engine.losses import LOSSES
from holotf.engine.modulation import MODULATIONS
from holotf.engine.objective_builder import build_objective, get_solver_samples
from holotf.engine.propagation import create_propagation
from holotf.engine.stages import Chain, Illumination, Unmodulated
from holotf.targets.sampling import Axis, Lattice, Points

SHAPE = (32, 45)
PICTURE = np.random.default_rng(0).random((12, 16))


def make_noise(shape=SHAPE, dtype=tf.complex64, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    return tf.constant(real + 1j * imaginary if dtype.is_complex else real, dtype)


def make_propagation(positions, *curvatures):
    return create_propagation(positions, np.ones(SHAPE), curvatures, approximate=True)


NARROW = Lattice(Axis(-20, 21, 64), Axis(3, 30, 90))
MODULATION = {
    kind.__name__: kind.try_create(2, True, False) or kind.try_create(5, True, False) or kind.try_create(2, True, True)
    for kind in MODULATIONS
}
ORIGIN = make_noise(dtype=tf.float32, seed=4)
MODULATION |= {
    f"crosstalk at {n} points": Crosstalk.from_taps(
        compute_gaussian_taps(np.array([0.4, 0.3]), n), make_noise((2, n, 2 * n - 3)).numpy(), ORIGIN, 1.05
    )
    for n in (2, 3)
}
LINEAR = {
    "unmodulated light": Unmodulated(tf.constant(0.1 + 0.2j, tf.complex64)),
    "real beam": Illumination(abs(make_noise())),
    "complex beam": Illumination(make_noise()),
    "decimation down": make_propagation(NARROW, 0).decimations[0],
    "decimation across": make_propagation(NARROW, 0).decimations[1],
    "resampling down": make_propagation(NARROW, 0.01).decimations[0],
    "resampling across": make_propagation(NARROW, 0.01).decimations[1],
    "resampled Fraunhofer": make_propagation(Lattice(Axis(-20, 11, 64), Axis(3, 12, 90)), 0),
    "many points": make_propagation(Points(*np.random.default_rng(1).random((2, 150))), 0),
    "many points in a cluster": make_propagation(Points(*0.3 + 0.01 * np.random.default_rng(1).random((2, 150))), 0),
    "decimated Fraunhofer": make_propagation(NARROW, 0),
    "Fraunhofer": make_propagation(Lattice.span_field(SHAPE[::-1], 2), 0),
    "Fresnel, two planes": make_propagation(NARROW, 0.01, 0.02),
    "folded Fresnel": make_propagation(Lattice.span_field(SHAPE[::-1], 1), 0.01),
    "points": make_propagation(Points(*PICTURE[:2]), 0.01),
}
CHAINS = {
    f"{name}, complex beam, Fresnel": Chain((stage, LINEAR["complex beam"], LINEAR["Fresnel, two planes"]))
    for name, stage in MODULATION.items()
}


def compute_inner_product(a, b):
    return np.vdot(np.asarray(a, complex), np.asarray(b, complex)).real


@pytest.mark.parametrize("name", [*MODULATION, *LINEAR, *CHAINS])
def test_the_dot_product_identity(name):
    stage, dtype = (MODULATION | LINEAR | CHAINS)[name], tf.complex64 if name in LINEAR else tf.float32
    shape = (1, *SHAPE) if name.endswith(("down", "across")) else SHAPE
    coordinate, direction = make_noise(shape, dtype, 1), make_noise(shape, dtype, 2)
    step = 1 if name in LINEAR else 1e-3
    if name not in LINEAR:  # away from the vertices of the five-level polygon
        coordinate = (tf.round(2 * coordinate) + 0.5 + 0.4 * tf.sin(9 * coordinate)) * 0.4 * np.pi
    change = (stage.forward(coordinate + step * direction) - stage.forward(coordinate - step * direction)) / (2 * step)
    gradient = change + make_noise(change.shape, change.dtype, 3) * np.abs(change).std()
    expected = pytest.approx(compute_inner_product(change, gradient), rel=1e-5 if name in LINEAR else 1e-3)
    assert compute_inner_product(direction, stage.adjoint(gradient, coordinate)) == expected


CASES = {
    "grid": {"model": "grid", "levels": 256},
    "gaussian beam": {"levels": 256, "waist": 0.3},
    "four levels": {"levels": 4},
    "amplitude": {"bench": Bench(Slm.custom(SHAPE[::-1], 7.56, "amplitude"))},
    "binary frames": {"levels": 2, "frames": 3},
    "decimated both ways": {"levels": 256, "size": (271, 261), "window": physics.OFF_AXIS},
    "binary at a distance": {"levels": 2, "distance": (0.1,)},
    "binary under an aberrated beam": {"levels": 2},
    "tolerant": {"levels": 256, "tolerance": "typical", "waist": 0.3},
    "binary with crosstalk and unmodulated light": {"crosstalk": 0.3, "unmodulated": 0.1},
    "two planes": {"levels": 256, "distance": (0.03, 0.05), "pictures": [PICTURE, PICTURE.T]},
    "spots": {"levels": 256, "pictures": None, "spots": [(0.21, 0.33, 1), (0.7, 0.45, 2)]},
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("case", CASES)
def test_the_adjoint_gradient_matches_autodiff_and_finite_differences(case, loss):
    job = create_plan(**{"pictures": PICTURE, "size": SHAPE[::-1], "loss": loss} | CASES[case])
    objective, progress = build_objective(job, get_solver_samples(job)), tf.constant(0.5)
    if "aberrated" in case:
        objective = objective._replace(model=objective.model._replace(illumination=LINEAR["complex beam"]))
    pixels = job.frames * job.bench.illumination.size
    variable = tf.constant(np.random.default_rng(0).uniform(0, 2 * np.pi, pixels), tf.float32)
    value, gradient = objective.value_and_gradient(variable, progress)

    with tf.GradientTape() as tape:
        tape.watch(variable)
        phase, model = objective.variable_to_phase(variable), objective.get_model_at(progress)
        replayed = sum(compute_intensity(model.forward(frame)) for frame in phase) / len(phase) / objective.unit
        terms = objective.criterion.compute_terms(LOSSES[loss], replayed, progress)
        baseline = tf.reduce_sum(terms) * objective.unit * len(phase) + objective.compute_penalty(phase, progress)
    assert float(value) == pytest.approx(float(baseline), rel=1e-4)
    np.testing.assert_allclose(gradient, tape.gradient(baseline, variable), atol=2e-3 * np.abs(gradient).max())

    step = 0.02 * gradient / tf.norm(gradient)
    upper_value, lower_value = (objective.value_and_gradient(variable + sign * step, progress)[0] for sign in (1, -1))
    assert float(upper_value - lower_value) == pytest.approx(0.04 * float(tf.norm(gradient)), rel=0.03)
