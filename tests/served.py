"""A real `whyscan serve`, in a process of its own."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx2


class Served(httpx2.Client):
    def __init__(self, process, address):
        super().__init__(base_url=f"http://127.0.0.1:{urlsplit(address).port}", timeout=120, trust_env=False)
        self.process, self.address = process, address

    def upload(self, route, file, name=None, **fields):
        data = file if isinstance(file, bytes) else file.read_bytes()
        return self.post(f"/api/{route}", files={"file": (name or str(file), data)}, data=fields)

    def job(self, kind, **request):
        """As it ends."""
        started = self.post(f"/api/{kind}", json=request)
        assert started.status_code == 202, started.text
        while (job := self.get(f"/api/jobs/{started.json()['id']}").json())["state"] == "running":
            time.sleep(0.05)
        return job

    def done(self, kind, **request):
        job = self.job(kind, **request)
        assert job["state"] == "done", job
        return job


@contextmanager
def served(folder, *arguments, command=(sys.executable, "-m", "whyscan"), **environment):
    words = [*command, "serve", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(
        words, cwd=folder, env=os.environ | environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://"), "the server did not start"
            yield Served(process, address)
        finally:
            process.terminate()
