"""Tracing and compilation of functions: once for each shape, and cached on disk for later processes."""

import hashlib
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tensorflow.core.framework.function_pb2 import FunctionDefLibrary
from tensorflow.python.eager.context import context

from holotf.engine.backend import XLA_CACHE_DIRECTORY, describe_devices, is_xla_available, tf, tfp
from holotf.planning import store

GRAPH, CAPTURED = "graph", "captured"  # the names of a stored program's files, in addition to XLA's

# Serialises execution: two XLA programs that run FFTs concurrently can deadlock its thread pool.
_EXECUTION_LOCK = threading.Lock()


class _ThreadTimer(threading.local):
    seconds = 0.0


_COMPILE_TIMER = _ThreadTimer()


class _LoadedProgram(NamedTuple):
    name: str  # in TensorFlow's runtime
    outputs: int
    captured: Sequence[tf.Tensor]

    def __call__(self, tensors: Sequence[tf.Tensor]) -> Sequence[tf.Tensor]:
        return context().call_function(self.name.encode(), [*tensors, *self.captured], self.outputs)


class Program:
    """A decorator that compiles a function from nested tensors to a flat tuple of tensors.

    The values of the arguments' tensors may vary. Their shapes, and the arguments' other contents, select the compiled
    program. `function` may capture `variables`, and nothing else that differs between programs of one `identity`.
    """

    def __init__(
        self, function: Callable[..., Sequence[tf.Tensor]], variables: Sequence[tf.Variable] = (), identity: str = ""
    ) -> None:
        self.function, self._variables, self._identity = function, variables, identity
        self.loaded: dict[tuple[Any, ...], _LoadedProgram] = {}

    def bind_arguments(self, *fixed: Any) -> Callable[..., Sequence[tf.Tensor]]:
        """Return `partial(function, *fixed)`, for further arguments whose shapes never change."""
        tensors, program = _collect_tensors(fixed), None

        def call_program(*varying: Any) -> Sequence[tf.Tensor]:
            nonlocal program
            program = program or self._get_or_load((*fixed, *varying))
            with _EXECUTION_LOCK:
                return program(tensors + _collect_tensors(varying))

        return call_program

    def _get_or_load(self, arguments: tuple[Any, ...]) -> _LoadedProgram:
        shapes = tf.nest.map_structure(lambda part: (part.shape, part.dtype) if tf.is_tensor(part) else part, arguments)
        custom_functions = tuple(filter(callable, tf.nest.flatten(arguments)))
        if (key := (repr(shapes), *custom_functions)) not in self.loaded:
            start_time = time.perf_counter()
            libraries = tf.__version__, tf.__git_version__, tfp.__version__, describe_devices(), is_xla_available()
            spec = self.function.__module__, self.function.__qualname__, key, libraries, self._identity
            digest = uuid.uuid4().hex if custom_functions else hashlib.sha256(repr(spec).encode()).hexdigest()[:32]
            name = f"holotf_{digest}"
            self.loaded[key] = self._load_program(name, arguments, persist=not custom_functions)
            _COMPILE_TIMER.seconds += time.perf_counter() - start_time
        return self.loaded[key]

    def _load_program(self, name: str, arguments: tuple[Any, ...], persist: bool) -> _LoadedProgram:
        """Load the program's graph and machine code from the store, or else build them, and run the program once."""
        handles = [variable.handle for variable in self._variables]
        if stored := store.read_program(name):
            graph, captured = FunctionDefLibrary.FromString(stored[GRAPH]), [handles[k] for k in stored[CAPTURED]]
        else:
            graph, captured = self._trace_graph(name, arguments)
        loaded = _LoadedProgram(name, len(graph.function[-1].signature.output_arg), captured)
        with _EXECUTION_LOCK, _populate_xla_cache(stored) as compiled:
            for function in graph.function:
                if not context().has_function(function.signature.name):
                    context().add_function_def(function)
            loaded(_collect_tensors(arguments))
        if persist and (compiled or not stored):
            capture_indices = bytes(list(map(id, handles)).index(id(tensor)) for tensor in captured)
            store.write_program(name, {GRAPH: graph.SerializeToString(), CAPTURED: capture_indices, **compiled})
        return loaded

    def _trace_graph(self, name: str, arguments: tuple[Any, ...]) -> tuple[FunctionDefLibrary, list[tf.Tensor]]:
        """Return the function's graph, with the outermost function last, and the tensors that it captured."""
        traced = tf.function(self.function, jit_compile=is_xla_available(), autograph=False).get_concrete_function(
            *arguments
        )
        inner = sorted(
            traced.graph.as_graph_def().library.function, key=lambda each: _parse_suffix(each.signature.name)
        )
        graph = FunctionDefLibrary(function=[*inner, traced.function_def])
        # TensorFlow's names come from a per-process counter, and XLA's cache is keyed by them, so they are replaced.
        names = {each.signature.name: f"{name}_{k}" for k, each in enumerate(inner)}
        names[traced.function_def.signature.name] = name
        for function in graph.function:
            function.signature.name = names[function.signature.name]
            for attribute in (each for node in function.node_def for each in node.attr.values()):
                for called in (attribute.func, *attribute.list.func):
                    if called.name:
                        called.name = names[called.name]
        return graph, traced.captured_inputs


def get_compile_seconds() -> float:
    """Return the time that this thread has spent so far in tracing, compiling or loading programs."""
    return _COMPILE_TIMER.seconds


@contextmanager
def _populate_xla_cache(stored: dict[str, bytes]) -> Iterator[dict[str, bytes]]:
    """Fill XLA's cache from `stored`, and yield a dictionary that on exit holds any files that XLA added."""
    files, compiled = tf.io.gfile, dict[str, bytes]()
    for name in stored.keys() - {GRAPH, CAPTURED}:
        with files.GFile(f"{XLA_CACHE_DIRECTORY}/{name}", "wb") as file:
            file.write(stored[name])
    existing = set(files.glob(f"{XLA_CACHE_DIRECTORY}/*"))
    yield compiled
    for path in files.glob(f"{XLA_CACHE_DIRECTORY}/*"):
        if path not in existing:
            with files.GFile(path, "rb") as file:
                compiled[path.rpartition("/")[2]] = file.read()
        files.remove(path)


def _parse_suffix(name: str) -> int:
    return int(name.rpartition("_")[2])


def _collect_tensors(arguments: Any) -> list[tf.Tensor]:
    return [part for part in tf.nest.flatten(arguments) if isinstance(part, tf.Tensor)]
