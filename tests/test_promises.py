"""What the first release offered and stored must keep working.

`python -m tests.test_promises` prints today's interface. Add its new lines to the fixture at a
release, and never remove one.
"""

import importlib
import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

import milift_fast as mf
from milift_fast._cli import main
from tests.test_package import PUBLIC

FIXTURES = Path(__file__).parent / "fixtures"


def arguments(name, function):
    yield name
    for at, own in enumerate(inspect.signature(function).parameters.values()):
        place = f" at {at}" if own.kind is own.POSITIONAL_OR_KEYWORD else ""
        default = "" if own.default is own.empty else f" = {own.default!r}"
        yield f"{name}({own.name}{place}{default})"


def members(name, cls):
    for base in cls.__mro__:
        if base.__module__.startswith("milift_fast"):
            for member in vars(base):
                if not member.startswith(("_", "set_")):
                    value = getattr(cls, member)
                    label = f"{name}.{member}"
                    yield from arguments(label, value) if callable(value) else [label]


def flags(name, command):
    yield name
    for own in command.params:
        yield from (f"{name} {flag}" for flag in (*own.opts, *own.secondary_opts))
        yield from (f"{name} {own.opts[0]} {each}" for each in getattr(own.type, "choices", ()))
    for word, child in getattr(command, "commands", {}).items():
        yield from flags(f"{name} {word}", child)


def interface():
    lines = set(flags("milift", main))
    for suffix in PUBLIC:
        module = importlib.import_module("milift_fast" + suffix)
        for name in module.__all__:
            value, label = getattr(module, name), f"mf{suffix}.{name}"
            is_called = callable(value) and value is not mf.DataWarning
            lines.update(arguments(label, value) if is_called else [label])
            lines.update(members(label, value) if inspect.isclass(value) else ())
    return lines


def test_the_released_interface_is_still_there():
    released = (FIXTURES / "interface.txt").read_text().splitlines()
    assert len(released) > 500
    assert set(released) - interface() == set()


@pytest.fixture(scope="module")
def stored():
    return pickle.loads((FIXTURES / "objects_v1.pickle").read_bytes())


def test_a_pickled_estimator_still_predicts(stored):
    model, history, expected = stored["estimator"]
    np.testing.assert_allclose(model.predict(stored["x"]), expected, atol=1e-5)
    assert model.history_ == history


def test_pickled_modules_and_their_weights_still_load(stored):
    x, y, treatment = (torch.tensor(stored[name]) for name in ("x", "y", "treatment"))
    for network, expected in stored["networks"]:
        fresh = type(network)(3, d_hidden=(4, 2))
        fresh.load_state_dict(network.state_dict())
        for module in (network, fresh):
            assert stored["loss"](*module(x), y, treatment).item() == pytest.approx(expected, 1e-4)
    assert len(stored["networks"]) == len(mf.nn.__all__) - 1


def test_pickled_results_still_print(stored):
    for result, printed in stored["results"]:
        assert repr(result) == printed
        assert not any(
            own.flags.writeable for own in vars(result).values() if hasattr(own, "flags")
        )


def test_a_pickled_scorer_s_function_is_still_there(stored):
    assert stored["scorer"] is mf.compat.make_uplift_scorer.__globals__["_score"]


if __name__ == "__main__":
    print(*sorted(interface()), sep="\n")
