"""Someone who pastes the manual's commands into a shell."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
NODE = Path(__file__).with_name("node")


class Violation(Exception):
    pass


def blocks_of(page):
    """The page's shell commands, by heading."""
    sections = re.split(r"^## (.+)\n", (ROOT / "docs" / page).read_text(), flags=re.MULTILINE)
    return {
        (page, heading, number): textwrap.dedent(block)
        for heading, text in zip(sections[1::2], sections[2::2], strict=True)
        for number, block in enumerate(re.findall(r"```sh\n(.*?) *```", text, re.DOTALL))
    }


class Operator:
    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        shutil.rmtree(self.home, ignore_errors=True)
        self.home.mkdir(parents=True)
        self.cwd = self.home
        path = f"{NODE / 'commands'}:{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith(("SALAS_", "OTEL_"))
        }
        self.env |= {"PATH": path, "KUBE_DIR": str(folder)}
        self.pasted = set()
        self._started, self._children = time.monotonic(), []

    def say(self, text):
        print(f"{time.monotonic() - self._started:5.0f} s  {text}", flush=True)

    def start(self, script, cwd=None, **options):
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        } | options
        command = ["bash", "-euo", "pipefail", "-c", script]
        child = subprocess.Popen(
            command, cwd=cwd or self.cwd, env=self.env, text=True, start_new_session=True, **options
        )
        self._children.append(child)
        return child

    def finish(self, child, seconds=420):
        """Returns what it printed."""
        try:
            output, _ = child.communicate(timeout=seconds)
        except subprocess.TimeoutExpired as timeout:
            raise Violation(f"{child.args[-1]}\ntook over {seconds} s:\n{timeout.output!r:.3000}") from None
        if child.returncode:
            raise Violation(f"{child.args[-1]}\nended with {child.returncode}:\n{output[-3000:]}")
        return output

    def run(self, script, cwd=None, seconds=420):
        return self.finish(self.start(script, cwd), seconds)

    def until(self, script, seconds=120):
        self.run(f"until {{ {script}; }} >/dev/null 2>&1; do sleep 0.5; done", seconds=seconds)

    def block(self, heading, number=0, page="kubernetes.md"):
        self.pasted.add(key := (page, heading, number))
        return blocks_of(page)[key]

    def paste(self, *where, **page):
        return self.run(self.block(*where, **page))

    def edit(self, path, old, new):
        file = self.cwd / path
        if old not in (text := file.read_text()):
            raise Violation(f"{path} has no {old!r}")
        file.write_text(text.replace(old, new))

    def pods(self):
        """Those of Salas that are not stopping, by name."""
        found = json.loads(self.run("kubectl -n salas get pods -o json"))["items"]
        return {pod["metadata"]["name"]: pod for pod in found if "deletionTimestamp" not in pod["metadata"]}

    def show_pods(self):
        with suppress(Violation):
            print(self.run("kubectl get pods -A; kubectl -n salas get events | tail -8", seconds=20))
            logs = "kubectl -n salas logs --prefix --tail=3 -l app.kubernetes.io/part-of=salas | cut -c-230"
            print(self.run(logs, seconds=20))

    def stop(self, child):
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()

    def close(self):
        for child in self._children:
            self.stop(child)
