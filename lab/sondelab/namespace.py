"""Namespaces that cannot outlive the process that made them.

A namespace has no name and no file. A keeper process holds it, and waits on a pipe from its owner.
However the owner ends, the pipe closes, the keeper ends what runs inside, and the kernel frees it.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence

from .errors import LabUnavailableError
from .machine import SEARCH_PATH

_KEEPER = """
echo ready
read -r _
for process in /proc/[0-9]*; do
    if [ "$process" != /proc/$$ ] && [ "$process/ns/net" -ef /proc/$$/ns/net ]; then
        kill -KILL "${process#/proc/}"
    fi
done
"""


class Namespace:
    """A new network namespace, with the further `kinds` that unshare(1) is asked for."""

    def __init__(self, kinds: Sequence[str], prefix: Sequence[str] = ()) -> None:
        try:
            self._keeper = subprocess.Popen(
                [*prefix, "unshare", "--net", *kinds, "sh", "-c", _KEEPER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env={**os.environ, "PATH": SEARCH_PATH},
                text=True,
                start_new_session=True,
            )
        except OSError as error:
            raise LabUnavailableError(f"no network namespaces: {error}") from error
        self.pid = self._keeper.pid
        assert self._keeper.stdout
        answer = self._keeper.stdout.readline().strip()
        if answer != "ready":
            self.close()
            raise LabUnavailableError(f"no network namespaces: {answer}")

    def close(self) -> None:
        self._keeper.communicate()
