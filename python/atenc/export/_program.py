"""Compiled programs, their entries and their sessions."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any

from torch import Tensor
from torch._C import _from_dlpack, _to_dlpack
from torch.utils._pytree import TreeSpec

from atenc import _native
from atenc._runner import Runner, show_warnings
from atenc.export._signature import Signature
from atenc.export._variants import Variants

# How an entry's arguments nest, and how its results do.
Trees = tuple[TreeSpec, TreeSpec]


class Entry:
    """One exported graph of a program. It is called like the module it came from."""

    def __init__(
        self, executable: _native.Executable, native: _native.Entry, trees: Trees | None
    ) -> None:
        self.native = native
        self.runner = Runner(executable, native)
        self.signature = Signature.parse(native.call_signature, trees)
        self.variants: Variants | None = None

    def __call__(self, session: _native.Session, /, *args: Any, **kwargs: Any) -> Any:
        if self.signature:
            inputs = self.signature.flatten(args, kwargs)
            return self.signature.unflatten(self.run(inputs, session))
        if kwargs:
            raise TypeError(f"expects positional arguments only, but got {', '.join(kwargs)}")
        results = self.run(args, session)
        return results[0] if len(results) == 1 else tuple(results)

    def run(self, inputs: Sequence[Any], session: _native.Session) -> list[Any]:
        try:
            return self.runner(inputs, session)
        except _native.UnsupportedError as refusal:
            # It is the layout of the inputs that was refused, before anything was written.
            if self.variants is None:
                raise
            return self.variants(inputs, refusal)


class Session:
    """What a program's calls change: the buffers that they write to, and the random state.

    `session["name"](...)` calls an entry, and `session(...)` the only one. Calls on one session
    take turns, and calls on different sessions run at once. A call that fails changes nothing.
    """

    def __init__(self, entries: Mapping[str, Entry], native: _native.Session) -> None:
        self._entries, self._native = entries, native
        self._only = next(iter(entries.values())) if len(entries) == 1 else None

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._only is None:
            names = ", ".join(self._entries)
            raise TypeError(f"expects an entry, as in session[name](...); the program has {names}")
        return self._only(self._native, *args, **kwargs)

    def __getitem__(self, entry: str) -> Callable[..., Any]:
        if entry not in self._entries:
            raise KeyError(f"the program has no entry {entry!r}; it has {', '.join(self._entries)}")
        return partial(self._entries[entry], self._native)

    def fork(self) -> "Session":
        """Another session, which starts from this one's present state."""
        return Session(self._entries, self._native.fork())

    def reset(self) -> None:
        """Returns to the state and the seed that the session was opened with."""
        self._native.reset()

    def state_dict(self) -> dict[str, Tensor]:
        """A copy of the state on the CPU, by the module's own names, and any `random state`."""
        return {name: _from_dlpack(capsule) for name, capsule in self._native.state().items()}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Copies in a tensor for each name of `state_dict`. Without `random state`, that stays."""
        for name, value in state.items():
            if not isinstance(value, Tensor):
                kind = type(value).__name__
                raise TypeError(f"expects {name!r} to be a tensor, but it is of type {kind}")
        plain = {name: x.detach().resolve_neg().cpu() for name, x in state.items()}
        self._native.load_state({name: _to_dlpack(x) for name, x in plain.items()})


class Program:
    """A compiled model with its weights, made by `compile` or `load`.

    It is called like a `Session`, on one of its own, from any number of threads. Its results record
    no gradients.
    """

    def __init__(self, executable: _native.Executable, entries: Mapping[str, Entry]) -> None:
        show_warnings(executable)
        self._executable, self._entries = executable, entries
        self._session = Session(entries, executable.own_session)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._session(*args, **kwargs)

    def __getitem__(self, entry: str) -> Callable[..., Any]:
        return self._session[entry]

    @property
    def entries(self) -> list[str]:
        """The names of the entries. One that was compiled without a name is `forward`."""
        return list(self._entries)

    def session(self, seed: int = 0) -> Session:
        """A session with the state as it was exported. Its memory grows with what is written."""
        if not isinstance(seed, int) or not -(2**63) <= seed < 2**64:
            raise ValueError(f"expects an integer of 64 bits for the seed, but got {seed!r}")
        return Session(self._entries, self._executable.session(seed % 2**64))

    def save(self, path: str | PathLike[str]) -> None:
        """Writes an `.atenc` file, for `load`, the command line or the C++ runtime."""
        try:
            for entry in self._entries.values():
                Signature.parse(entry.native.call_signature)
        except ValueError as error:
            warnings.warn(f"atenc.load will refuse this file: {error}", stacklevel=2)
        self._executable.save(path)


def entries_of(
    executable: _native.Executable, trees: Mapping[str, Trees] | None = None
) -> dict[str, Entry]:
    """An entry without `trees` nests its arguments and results as the executable says."""
    return {x.name: Entry(executable, x, (trees or {}).get(x.name)) for x in executable.entries}
