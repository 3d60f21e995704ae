"""Answers one call: JSON on standard input, the answer on standard output."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from typing import Any

from . import abw_test, tool
from .common import PluginError

_PLUGINS: dict[str, dict[str, Callable[[Any], object]]] = {
    "tool": tool.METHODS,
    "test": abw_test.METHODS,
}


def _request(method: str) -> object:
    if method == "enumerate":
        return None
    if method == "cli-to-spec" and sys.argv[1:]:
        return sys.argv[1:]
    try:
        return json.load(sys.stdin)
    except ValueError as error:
        raise PluginError(f"the input is not JSON: {error}") from None


def answer(plugin: str, method: str) -> str | None:
    """Returns the cause of a failure, for sys.exit."""
    if method not in _PLUGINS.get(plugin, {}):
        return f"{plugin}/*/{method} is not a method; keep the names of the installed folders"
    try:
        reply = _PLUGINS[plugin][method](_request(method))
    except (PluginError, OSError) as error:
        return str(error)
    except KeyError as error:
        return f"the input of {method} lacks {error}"
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        return f"the input of {method} has the wrong form: {error}"
    print(reply if isinstance(reply, str) else json.dumps(reply))
    return None
