"""The library API: custom solver inputs, callbacks, loading, encoding and the Keras layer."""

import inspect
import pickle
import runpy
from pathlib import Path

import numpy as np
import physics
import pytest
from PIL import Image

import holotf
from holotf import Bench, Calibration, HolotfError, HolotfWarning, Slm, keywords
from holotf.bench.precedence import KEYWORDS
from holotf.cli import main
from holotf.engine.backend import tf
from holotf.planning.settings import OPTIONS

SMALL_OPTIONS = {"size": (128, 128), "levels": 256, "window": physics.OFF_AXIS}
ITERATIVE_ALGORITHMS = ["lbfgs", "cg", "adam", "gs", "gs-classic"]


@pytest.mark.parametrize("algorithm", ITERATIVE_ALGORITHMS)
def test_run_warm_starts_from_result_or_phase(algorithm, photo):
    first = holotf.compute(photo, algorithm="gs", **SMALL_OPTIONS)
    options = (
        SMALL_OPTIONS
        | {"algorithm": algorithm, "iterations": 3}
        | ({"learning_rate": 0.003} if algorithm == "adam" else {})
    )
    cold_start, continued = holotf.compute(photo, **options), holotf.compute(photo, start=first, **options)
    assert continued.psnr > first.psnr - 3 and continued.psnr > cold_start.psnr + 10
    assert (holotf.compute(photo, start=first.phase[0], **options).phase == continued.phase).all()


@pytest.mark.parametrize("algorithm", ITERATIVE_ALGORITHMS)
def test_weights_reduce_error_in_weighted_region(algorithm, photo):
    def measure_left_error_ratio(**options):
        view = holotf.compute(photo, algorithm=algorithm, **SMALL_OPTIONS | {"levels": 2}, **options).views[0]
        left, _, right = np.array_split(view.reconstruction - view.target, 3, axis=1)
        return left.std() / right.std()

    assert (
        measure_left_error_ratio(weights=np.where(np.arange(20) < 8, 1, 0.05) * np.ones((20, 1)))
        < 0.8 * measure_left_error_ratio()
    )


@pytest.mark.parametrize("algorithm", ["lbfgs", "adam"])
def test_custom_loss_is_minimised(algorithm, photo):
    def compute_inverted_loss(replayed, target_intensity):
        return tf.square(
            replayed
            - (tf.reduce_max(target_intensity) - target_intensity) * tf.cast(target_intensity > 0, tf.float32) / 2
        )

    view = holotf.compute(photo, algorithm=algorithm, loss=compute_inverted_loss, **SMALL_OPTIONS).views[0]
    assert np.corrcoef(view.reconstruction.ravel() ** 2, view.target.ravel() ** 2)[0, 1] < -0.7


@pytest.mark.parametrize("algorithm", [*ITERATIVE_ALGORITHMS, "ospr"])
def test_callback_receives_each_iteration_and_can_stop_run(algorithm, photo):
    records = []
    result = holotf.compute(
        photo, algorithm=algorithm, callback=lambda r: records.append(r) or r.iteration == 4, **SMALL_OPTIONS
    )
    assert [record.iteration for record in records] == ([1] if algorithm == "ospr" else [1, 2, 3, 4])
    assert len(result.history) == len(records) + 1 and bool(result.stopped) == (algorithm != "ospr")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"progress": print}, "give a function as callback"),
        ({"start": np.zeros((64, 64))}, "start has the shape"),
        ({"start": np.zeros((128, 128), int)}, "finite radians"),
        ({"weights": -np.ones((4, 4))}, "none negative"),
        ({"weights": np.ones(4)}, "map of"),
        ({"loss": lambda replayed, target_intensity: tf.reduce_sum(replayed)}, "each sample's loss"),
        (
            {"loss": lambda replayed, target_intensity: np.abs(replayed - target_intensity)},
            "must be a TensorFlow function",
        ),
    ],
)
def test_invalid_custom_input_is_rejected(options, message, photo):
    with pytest.raises(HolotfError, match=message):
        holotf.compute(photo, **SMALL_OPTIONS, **options)


def test_inputs_unused_by_algorithm_produce_warnings(photo):
    with pytest.warns(HolotfWarning) as caught:
        holotf.compute(photo, algorithm="ospr", loss=abs, start=np.zeros((128, 128)), weights=[[1, 2]], **SMALL_OPTIONS)
    assert {str(each.message).split()[0] for each in caught} == {"loss", "start", "weights"}


def test_custom_weights_are_rejected_in_recipe_but_bundle_loads(photo, tmp_path):
    options = {"algorithm": "gs", "iterations": 20, "weights": np.eye(4) + 1}
    result = holotf.compute(photo, **SMALL_OPTIONS, **options)
    with pytest.raises(HolotfError, match="cannot hold your own weights"):
        result.save(tmp_path / "recipe.json")
    result.save(bundle := tmp_path / "saved.zip")
    for changes in ({}, {"seed": 1}):
        with pytest.raises(HolotfError, match="made with its own weights"):
            holotf.compute(bundle, **changes)
    assert (holotf.compute(bundle, weights=options["weights"]).phase == result.phase).all()
    loaded = pickle.loads(pickle.dumps(holotf.load(bundle)))
    assert (loaded.phase == result.phase).all() and loaded.scores == result.scores
    assert np.array(loaded.history) == pytest.approx(np.array(result.history), nan_ok=True)
    assert loaded.file(".png") == result.file(".png")


def test_format_1_bundle_loads():
    result = holotf.load(Path(__file__).parent / "data" / "format-1.zip")
    assert result.history and result.phase.shape[:0:-1] == result.settings.size and result.psnr > 5


@pytest.mark.parametrize("faults", [{}, {"crosstalk": 0.3}], ids=["flawless", "crosstalk"])
def test_forward_model_matches_direct_sum_and_finite_difference_gradient(faults):
    model = holotf.forward_model(size=(40, 32), window=physics.OFF_AXIS, **faults)
    random = np.random.default_rng(0)
    phase, direction = random.uniform(2, 4, (32, 40)), random.normal(size=(32, 40))
    mask = random.random((len(model.y), len(model.x)))

    def compute_expected(phase):
        return physics.compute_perturbed_intensity(
            phase, model.y, model.x, blur=[faults.get("crosstalk", 0)] * 2, points=3
        )

    variable = tf.Variable(phase, dtype=tf.float32)
    with tf.GradientTape() as tape:
        value = tf.reduce_sum((intensity := model(variable)) * mask)
    slope = (
        (compute_expected(phase + 1e-4 * direction) - compute_expected(phase - 1e-4 * direction)) * mask
    ).sum() / 2e-4
    assert (
        np.abs(intensity - compute_expected(phase)).mean() < 0.05 * compute_expected(phase).mean()
        if faults
        else np.allclose(intensity, compute_expected(phase), atol=1e-3)
    )
    assert np.sum(tape.gradient(value, variable) * direction) == pytest.approx(slope, rel=0.1 if faults else 1e-3)


def test_forward_model_at_a_distance_needs_no_oversampling():
    model = holotf.forward_model(size=(16, 16), distance=0.05, oversampling=1)
    phase = np.random.default_rng(0).uniform(0, 6, (1, 16, 16))
    expected = physics.compute_screen_intensity(phase, model.y, model.x, 13.6**2 / 532e3 / 0.05)
    np.testing.assert_allclose(model(phase)[0], expected, atol=1e-3)


def test_forward_model_trains_in_a_keras_model():
    optics, layers = holotf.forward_model(size=(16, 16), oversampling=1), tf.keras.layers
    model = tf.keras.Sequential([tf.keras.Input((2,)), layers.Dense(256), layers.Reshape((16, 16)), optics])
    target_intensity = np.zeros((2, 16, 16), np.float32)
    target_intensity[0, 8, 10] = target_intensity[1, 5, 8] = 256
    model.compile(tf.keras.optimizers.Adam(0.1), "mse", jit_compile=True)
    for _ in range(150):
        model.train_on_batch(np.eye(2), target_intensity)
    assert (np.asarray(model(np.eye(2)))[target_intensity > 0] > 0.7 * 256).all()


def test_mixed_precision_model_that_holds_the_forward_model_saves_and_loads(tmp_path):
    bench = {"size": (16, 16), "waist": 0.1, "crosstalk": 0.3, "window": physics.OFF_AXIS, "distance": 0.05}
    phase = np.random.default_rng(0).uniform(0, 6, (2, 16, 16)).astype(np.float16)
    tf.keras.mixed_precision.set_global_policy("mixed_float16")
    try:
        layers = [tf.keras.Input((16, 16)), tf.keras.layers.Activation("linear"), holotf.forward_model(**bench)]
        tf.keras.Sequential(layers).save(tmp_path / "model.keras")
    finally:
        tf.keras.mixed_precision.set_global_policy("float32")
    loaded = tf.keras.models.load_model(tmp_path / "model.keras", {"ForwardModel": holotf.ForwardModel})
    assert loaded.layers[0].compute_dtype == "float16"
    np.testing.assert_allclose(loaded(phase), holotf.forward_model(**bench)(phase.astype(np.float32)), rtol=1e-5)


def test_tf32_is_disabled_and_job_above_gpu_memory_is_rejected(photo, monkeypatch):
    monkeypatch.setattr("holotf.engine.run.get_device_memory", lambda: 1e6)
    with pytest.raises(HolotfError, match="the GPU has"):
        holotf.compute(photo, size=(128, 128))
    assert not tf.config.experimental.tensor_float_32_execution_enabled()


def test_external_phase_is_encoded_with_calibration(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    phase = np.linspace(-np.pi, np.pi, 32, endpoint=False) * np.ones((16, 1))
    Bench(Slm.custom((32, 16), 8, "grey"), calibration=Calibration(192, mirror_x=True)).save("bench.json")
    np.save("phase.npy", phase)
    main(["encode", "phase.npy", "--bench", "bench.json", "-o", "pixels.png"])
    expected = (np.arange(32)[::-1] + 16) % 32 * 6
    assert (np.asarray(Image.open("pixels.png")) == expected).all()
    assert (np.asarray(holotf.encode(phase, bench="bench.json")) == expected).all()
    with pytest.warns(HolotfWarning, match="rounded to its two levels"):
        binary = holotf.encode(phase + 0.1, bench=Bench(Slm.custom((32, 16), 8, "1-bit")))
    assert (np.asarray(binary) == (np.cos(phase + 0.1) < 0)).all()


def test_result_html_shows_pictures_and_metrics(photo):
    bench = Bench(Slm("lab", "<script>", (128, 128), 8, 256, "grey"), waist=0.5)
    result = holotf.compute(photo, bench=bench, algorithm="gs", iterations=5)
    page = result._repr_html_()
    assert page.count("<img") == 3 and "<script>" not in page
    assert f"Typical PSNR <b>{result.typical.psnr:.1f} dB" in page and f"{result.psnr:.1f} dB" in page


def test_every_keyword_is_typed():
    typed = keywords.Options.__annotations__
    assert (
        typed.keys()
        == {*OPTIONS, *KEYWORDS, "spots", "weights", "power"}
        < inspect.signature(holotf.compute).parameters.keys()
    )
    for name, option in OPTIONS.items():
        assert all(repr(choice) in str(typed[name]) for choice in option.choices if isinstance(choice, str))
    assert (Path(holotf.__file__).parent / "py.typed").exists()


@pytest.mark.parametrize(
    ("name", "outputs"),
    [("custom_loss", "dark-lettering.zip"), ("moving_traps", "step-07.png"), ("flat_top", "flat-top.png")],
)
def test_examples_run(name, outputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [name])
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"{name}.py"))
    assert (tmp_path / outputs).stat().st_size > 1000
