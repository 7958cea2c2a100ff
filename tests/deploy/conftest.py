import pytest
import yaml

from tests.deploy.tools import SITE, compose_services, kustomize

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
    return await compose_services(tmp_path_factory.mktemp("compose"))
