"""The optimisation's options, and the tables of solvers and losses that the engine loads."""

from typing import Annotated, Any, NamedTuple

from holotf.options import Option, validated_dataclass
from holotf.planning.defaults import DEFAULTS, choose_default


class Algorithm(NamedTuple):
    """An entry in the table of solvers."""

    label: str
    module: str  # in holotf.engine.solvers, with a generator `iterate_steps`
    ignored: frozenset[str] = frozenset()  # the options that have no effect on this solver
    bytes_per_pixel: int = 35  # the size of the solver's state, for each frame
    has_line_search: bool = False

    @property
    def ignored_reasons(self) -> dict[str, str]:
        """A sentence for each option in `ignored`."""
        return {option: reason for option, reason in IGNORED_REASONS.items() if option in self.ignored}


class Loss(NamedTuple):
    """An entry in the table of losses."""

    label: str
    module: str  # in holotf.engine.losses, with a function `compute_loss`


_HISTORY_OPTIONS = frozenset({"history"})
_GRADIENT_OPTIONS = _HISTORY_OPTIONS | {"loss", "learning_rate", "tolerance"}
_ITERATION_OPTIONS = frozenset({"iterations", "start", "brightness", "quantise", "weights"})

ALGORITHMS = {
    "lbfgs": Algorithm("L-BFGS", "lbfgs", bytes_per_pixel=60, has_line_search=True),
    "cg": Algorithm("Conjugate gradient", "conjugate_gradient", _HISTORY_OPTIONS, 60, has_line_search=True),
    "adam": Algorithm("Adam", "adam", _HISTORY_OPTIONS, 60),
    "gs": Algorithm("Accelerated Gerchberg–Saxton", "gerchberg_saxton", _GRADIENT_OPTIONS),
    "gs-classic": Algorithm("Classic Gerchberg–Saxton", "gerchberg_saxton_classic", _GRADIENT_OPTIONS),
    "ospr": Algorithm("OSPR", "ospr", _GRADIENT_OPTIONS | _ITERATION_OPTIONS),
}
LOSSES = {"ce": Loss("Cross entropy", "cross_entropy"), "mse": Loss("MSE", "squared_error")}

# The value that a run uses for an option that it ignores.
IGNORED_VALUES: dict[str, Any] = {
    "history": None,
    "loss": "mse",
    "learning_rate": None,
    "tolerance": "none",
    "iterations": 1,
    "start": "random",
}
IGNORED_REASONS = {
    "history": "Only L-BFGS keeps a history.",
    "loss": "This algorithm imposes the target's amplitude, so it has no loss to choose.",
    "learning_rate": "This algorithm has no step size.",
    "tolerance": "This algorithm designs for one bench: choose L-BFGS, conjugate gradient or Adam.",
} | dict.fromkeys(sorted(_ITERATION_OPTIONS), "OSPR takes one step, from random phases.")

MAX_STEPPED_LEVELS = 32  # with more levels, quantising after optimisation loses almost nothing

LEVELS = Option(
    "Phase levels",
    "How many different delays a pixel can give. Two is binary: 0 or π. A real panel uses all that it has.",
    int,
    limits=(2, 1024),
    default=2,
)
FRAMES = Option(
    "Frames",
    "Binary holograms shown in quick turn. The eye adds them up, and their errors cancel.",
    int,
    choices=(1, 2, 3, 4, 6, 8, 12, 24),
    default=choose_default("frames").value,
)
MODEL = Option(
    "Model",
    "optical is what a screen shows. grid is the paper's: it checks the FFT's samples only, and so scores higher.",
    str,
    choices=("optical", "grid"),
)
ALGORITHM = Option(
    "Algorithm",
    "How the hologram is improved. L-BFGS learns the loss's curvature, conjugate gradient (cg) remembers one step and "
    "is quicker, Adam follows the slope, Gerchberg–Saxton "
    "alternates between panel and screen (gs-classic as in the textbook, gs accelerated by momentum), and OSPR makes "
    "each frame in one step. Unless you choose, real panels and heavy jobs take cg, or Adam for several frames.",
    str,
    choices=tuple(ALGORITHMS),
    default=DEFAULTS["algorithm"]["small_simulation"].value,
)
LOSS = Option(
    "Loss",
    "What counts as wrong. MSE squares the error in amplitude; cross entropy punishes missing light hardest.",
    str,
    choices=tuple(LOSSES),
    default=choose_default("loss").value,
)
LEARNING_RATE = Option(
    "Learning rate",
    "In radians: Adam's step, or the first trial step of a line search, which sets the rest. The usual are "
    "{adam.value:g} for Adam, and {otherwise.value:g} for L-BFGS and conjugate gradient, or {random_start.value:g} "
    "for the latter from a random start.".format(**DEFAULTS["learning_rate"]),
    float,
    limits=(0.001, 10),
)
ITERATIONS = Option(
    "Iterations",
    "Steps to take. More give a better picture, and take longer.",
    int,
    limits=(1, 100_000),
    default=choose_default("iterations").value,
)
HISTORY = Option(
    "History",
    "How many past steps L-BFGS remembers to estimate curvature. More cost time and gain little.",
    int,
    limits=(1, 100),
    default=choose_default("history").value,
)
SEED = Option("Seed", "The same seed gives the same hologram again.", int, limits=(0, 2**32 - 1))
START = Option(
    "Start",
    "A smooth start avoids speckle but must know the beam. A random start forgives a wrong one.",
    str,
    choices=("smooth", "random"),
)
QUANTISE = Option(
    "Rounding to levels",
    "aware steers each pixel to a level while optimising. threshold rounds afterwards, as the paper does.",
    str,
    choices=("aware", "threshold"),
)
TOLERANCE = Option(
    "Tolerance",
    "typical designs for the benches near the stated one, as a picture on a real panel needs until it is calibrated. "
    "none designs for the stated bench exactly, which gives traps their highest peaks.",
    str,
    choices=("none", "typical"),
)


@validated_dataclass
class Method:
    """The optimisation's options as the user set them. A plan resolves each None from `DEFAULTS`."""

    levels: Annotated[int | None, LEVELS] = None
    frames: Annotated[int | None, FRAMES] = None
    model: Annotated[str, MODEL] = "optical"
    algorithm: Annotated[str | None, ALGORITHM] = None
    loss: Annotated[str | None, LOSS] = None
    learning_rate: Annotated[float | None, LEARNING_RATE] = None
    iterations: Annotated[int | None, ITERATIONS] = None
    history: Annotated[int | None, HISTORY] = None
    seed: Annotated[int, SEED] = 0
    start: Annotated[str | None, START] = None
    quantise: Annotated[str, QUANTISE] = "aware"
    tolerance: Annotated[str | None, TOLERANCE] = None
