"""The value of each option that the user leaves unset, with its reason."""

from typing import Any, NamedTuple


class Default(NamedTuple):
    """An option's default value, and a sentence that explains it."""

    value: Any  # None if the panel or the target supplies it
    reason: str


MANY_FRAMES = 24  # for each channel
MAX_LBFGS_PIXELS = 512**2

# By option, then by case. The first case that applies is used.
DEFAULTS: dict[str, dict[str, Default]] = {
    "levels": {"otherwise": Default(None, "A real panel uses all its levels. A simulated one is binary.")},
    "frames": {
        "binary_colour": Default(24, "Each colour fills the eight bit planes of its byte."),
        "colour": Default(3, "Each colour needs one frame."),
        "otherwise": Default(1, "Every panel can show one frame."),
    },
    "window": {"otherwise": Default(None, "It has the target's shape, and is clear of the zero order.")},
    "tolerance": {
        "known_bench": Default("none", "The bench is simulated or calibrated, or the model is the grid."),
        "spots": Default("none", "A tolerant design widens each trap, and lowers its peak on every bench."),
        "otherwise": Default("typical", "A real bench that is not calibrated differs from the stated one."),
    },
    "algorithm": {
        "history_set": Default("lbfgs", "Only L-BFGS keeps a history."),
        "video": Default("gs", "It is the quickest for a video's frames."),
        "tolerant_frames": Default("adam", "Among many benches, a line search evaluates twice a step for no gain."),
        "small_simulation": Default("lbfgs", "It is the paper's algorithm, and quick for one small simulated frame."),
        "otherwise": Default("cg", "It reaches the quality of L-BFGS in half the evaluations."),
    },
    "loss": {"otherwise": Default("ce", "Cross entropy is the paper's best loss.")},
    "history": {"otherwise": Default(2, "A longer history costs time, and gains nothing on photographs.")},
    "start": {
        "known_beam": Default("smooth", "A smooth start has no vortices, whose dark specks no later step removes."),
        "otherwise": Default("random", "A smooth start needs a known beam and the optical model."),
    },
    "learning_rate": {  # radians
        "adam": Default(0.3, "It is Adam's step throughout the run."),
        "random_start": Default(2.0, "From a random phase, a long first step gains conjugate gradient 0.5 to 1 dB."),
        "otherwise": Default(0.1, "A short first step keeps what the start has, and the line search sets the rest."),
    },
    "iterations": {
        "video": Default(50, "Accelerated Gerchberg–Saxton is then within about 1 dB of a full run."),
        "sequence_start": Default(
            24, "More would fit the phases to the first positions, and lose light as traps move."
        ),
        "sequence_step": Default(50, "With the traps' phases known, the sum of their waves is nearly the hologram."),
        "feedback": Default(100, "The run starts from the hologram that was photographed."),
        "many_frames": Default(100, "Many frames share the picture, so each settles sooner."),
        "tolerant_binary": Default(400, "One binary frame's noise must be shaped for many benches at once."),
        "tolerant": Default(200, "Each iteration is for another bench, so no kind of target converges sooner."),
        "many_spots": Default(50, "The spots are then as even as after 200, with about 1 % less light."),
        "several_planes": Default(150, "Speckle limits several planes, so 50 more would add 0.1 to 0.3 dB."),
        "small_picture": Default(150, "A small picture is already sharp, so 50 more would add 0.1 to 0.3 dB."),
        "otherwise": Default(200, "A photograph gains little from more."),
    },
}


def choose_default(option: str, **cases: object) -> Default:
    """Return the first default of `option` whose case is true in `cases`, or else its "otherwise" entry."""
    return next(default for case, default in DEFAULTS[option].items() if case == "otherwise" or cases.get(case))
