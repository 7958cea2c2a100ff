import pytest
import yaml

from tests.deploy.tools import SITE, compose_services, kustomize

COMPONENTS = {
    "": [],
    "+tasks": ["tasks"],
    "+keda": ["keda"],
    "+components": ["monitoring", "tasks", "keda", "keda-tasks"],
}
COMBINATIONS = {
    f"{overlay}{suffix}": (overlay, components)
    for overlay in ("dev", "production")
    for suffix, components in COMPONENTS.items()
}


@pytest.fixture(scope="session")
async def manifests(tmp_path_factory):
    """The objects of each overlay, with each choice of the optional components."""
    built = {}
    for name, (overlay, components) in COMBINATIONS.items():
        addition = f"components: {[f'../../components/{each}' for each in components]}\n"
        text = await kustomize(tmp_path_factory.mktemp("kustomize"), overlay, SITE, addition)
        built[name] = list(yaml.safe_load_all(text))
    return built


@pytest.fixture(params=COMBINATIONS)
def objects(request, manifests):
    return manifests[request.param]


@pytest.fixture(scope="session")
async def compose(tmp_path_factory):
    return await compose_services(tmp_path_factory.mktemp("compose"))
