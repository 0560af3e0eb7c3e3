import json
import os
import subprocess
import sys
from pathlib import Path

from servers import serving

COMMIT, CONFIG = "a" * 40, json.dumps({"model_type": "bert"})


def hub(heard):
    if "/tree/" in heard.path:
        return [{"type": "file", "path": "config.json", "size": len(CONFIG), "oid": "b" * 40}]
    if heard.path.startswith("/api/"):
        return {"id": "some/model", "sha": COMMIT}
    return 200, CONFIG, {"X-Repo-Commit": COMMIT, "ETag": "b" * 40}


def test_a_model_downloads_from_a_mirror_with_a_timeout_of_years(tmp_path):
    code = "from whyscan.encoders.download import TEXT_TOWER, locate; print(locate('some/model', kind=TEXT_TOWER)[0])"
    with serving(hub) as mirror:
        own = {"HF_ENDPOINT": mirror.url, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_ETAG_TIMEOUT": "1500000000"}
        folder = subprocess.check_output([sys.executable, "-c", code], env=os.environ | own, text=True).strip()
    assert Path(folder, "config.json").read_text() == CONFIG
