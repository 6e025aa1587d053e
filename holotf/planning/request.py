"""The user's inputs for one hologram, before any default is resolved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from holotf.bench import Bench
from holotf.errors import HolotfError
from holotf.options import get_field_values
from holotf.planning.custom import CustomInputs
from holotf.planning.feedback import Feedback
from holotf.planning.method import Method
from holotf.targets import TARGETS
from holotf.targets.base import Target


@dataclass(frozen=True, eq=False)
class Request:
    """The user's inputs. `benches`, `targets` and `powers` have an entry per channel: one, or red, green and blue."""

    benches: tuple[Bench, ...]
    targets: tuple[Target, ...]
    method: Method
    powers: tuple[float, ...] = (1.0,)  # of the lasers, in any unit
    exposure: float = 1.0  # the fraction of the default power, for a picture that is to be dimmer than another
    stop_after: int | None = None  # iterations; repeats a run that was stopped early
    feedback: Feedback | None = None  # from photographs of the previous hologram
    custom: CustomInputs = CustomInputs()  # noqa: RUF009  it is frozen
    inputs: tuple[Path, ...] = ()  # the files that `targets` were read from

    @classmethod
    def from_options(cls, benches: Sequence[Bench], options: Mapping[str, Any], **other_fields: Any) -> "Request":
        """Return the request that flat keywords describe.

        Args:
            benches: One for each channel.
            options: The fields of `Method` and of one kind of target. `pictures` has each channel's in turn.
            other_fields: The rest of the request's fields.
        """
        kinds = [kind for keyword, kind in TARGETS.items() if _is_set(options.get(keyword))]
        pictures = options.get("pictures") or ()
        if len(benches) > 1 and (len(kinds) != 1 or len(pictures) != len(benches)):
            raise HolotfError("A colour hologram shows exactly one picture.")
        if len(kinds) != 1:
            *others, last = (kind.noun for kind in TARGETS.values())
            raise HolotfError(f"Give exactly one thing to show: {', '.join(others)} or {last}.")
        count = len(pictures) // len(benches)
        targets = tuple(
            _build_from_options(kinds[0], {**options, "pictures": pictures[index * count : (index + 1) * count]})
            for index in range(len(benches))
        )
        return cls(tuple(benches), targets, _build_from_options(Method, options), **other_fields)

    @property
    def options(self) -> dict[str, Any]:
        """The targets and the method as the keywords of `from_options`, with None for unset options."""
        options = get_field_values(self.targets[0]) | get_field_values(self.method)
        if "pictures" in options:
            options["pictures"] = tuple(
                each for target in self.targets for each in get_field_values(target)["pictures"]
            )
        return options

    @property
    def files(self) -> tuple[Path, ...]:
        """The paths of all input files, which saving must not overwrite."""
        return *self.inputs, *(path for bench in self.benches for path in bench.inputs)

    def replace_options(self, **options: Any) -> "Request":
        """Return the request with `options` replaced and `stop_after` cleared."""
        changed = Request.from_options(self.benches, self.options | options)
        return replace(self, targets=changed.targets, method=changed.method, stop_after=None)


def _build_from_options(model: Any, options: Mapping[str, Any]) -> Any:
    return model(**{field.name: options[field.name] for field in fields(model) if field.name in options})


def _is_set(value: Any) -> bool:
    return value is not None and not (isinstance(value, tuple | list) and not value)
