import json
import shutil

import pytest
import yaml

from tests.deploy.tools import ROOT, SITE, fetched, kustomize, run

COMPONENTS = "components: [../../components/monitoring, ../../components/keda]\n"


@pytest.fixture(scope="session")
async def manifests(tmp_path_factory):
    """The objects of each overlay, with and without the optional components."""
    built = {}
    for overlay in ("dev", "production"):
        for name, addition in ((overlay, ""), (f"{overlay}+components", COMPONENTS)):
            text = await kustomize(tmp_path_factory.mktemp("kustomize"), overlay, SITE, addition)
            built[name] = list(yaml.safe_load_all(text))
    return built


@pytest.fixture(params=["dev", "dev+components", "production", "production+components"])
def objects(request, manifests):
    return manifests[request.param]


@pytest.fixture(scope="session")
async def compose(tmp_path_factory):
    """The services as Compose reads them, in a folder that has no .env of the developer's."""
    folder = tmp_path_factory.mktemp("compose")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    command = (fetched("docker-compose"), "--profile=*", "config", "--format=json")
    text = await run(*command, cwd=folder, env={"HOME": str(folder)})
    return json.loads(text.replace(str(folder), str(ROOT)))["services"]
