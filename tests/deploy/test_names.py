"""What no validator checks: that each name in the Compose file and the manifests leads somewhere."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import typer
import yaml

from salas_cli.launcher import SERVICES
from salas_cli.main import build
from shared.lifecycle import DRAIN_LIMIT_SECONDS
from shared.settings import Settings, load, variable
from tests.backend.steps import WEBHOOK_SECRET
from tests.deploy.tools import (
    DEPLOY,
    SITE,
    compose_services,
    container,
    edge_defaults,
    environment_of,
    expand,
    image_settings,
    kustomize,
    of_kind,
    pods,
    read_yaml,
)

SETTINGS = {variable(name): name for name in Settings.model_fields}
PLAYERS_PORT = Settings.model_fields["port"].default[0]
ADMIN_PORT = int(image_settings()["SALAS_ADMIN_PORT"])
EDGE_CONFIG = (DEPLOY / "edge" / "haproxy.cfg").read_text()
EDGE = {name: int(value) for name, value in edge_defaults().items() if value.isdigit()}
OPERATORS_SECRET = {
    "SALAS_REDIS_URL": "rediss://:password@redis.example.com:6380",
    "SALAS_AMQP_URL": "amqps://salas:password@rabbitmq.example.com:5671/",
    "SALAS_DATABASE_URL": "postgresql://salas:password@postgres.example.com/salas?sslmode=verify-full",
    "SALAS_LOADTEST_TOKEN": "the-load-testers",
}


def understood(arguments, env):
    """The settings that the product reads from a container's command line and environment."""
    name, *rest = arguments
    typer.main.get_command(build()).commands[name].make_context(name, rest)
    return load(**{SETTINGS[key]: value for key, value in (image_settings() | env).items()})


def test_the_edge_expects_gateways_on_the_images_ports():
    assert (EDGE["EDGE_GATEWAY_PORT"], EDGE["EDGE_GATEWAY_ADMIN_PORT"]) == (PLAYERS_PORT, ADMIN_PORT)


# Compose


def test_compose_runs_commands_and_settings_that_exist(compose):
    for name in SERVICES:
        service = compose[name]
        settings = understood(service["command"], service["environment"])
        assert service["command"] == [name] and service["read_only"]
        assert (settings.port, settings.admin_port) == ((PLAYERS_PORT,), ADMIN_PORT)
        assert int(service["stop_grace_period"].removesuffix("s")) > DRAIN_LIMIT_SECONDS
        broker, login = urlsplit(settings.amqp_url[0]), compose["rabbitmq"]["environment"]
        assert (urlsplit(settings.redis_url).hostname, broker.hostname) == ("redis", "rabbitmq")
        database, owner = urlsplit(settings.database_url), compose["postgres"]["environment"]
        assert (database.hostname, database.password) == ("postgres", owner["POSTGRES_PASSWORD"])
        assert database.username == database.path[1:] == owner["POSTGRES_USER"]
        assert (broker.username, broker.password) == (
            login["RABBITMQ_DEFAULT_USER"],
            login["RABBITMQ_DEFAULT_PASS"],
        )

    program, *arguments = compose["loadtest"]["entrypoint"] + compose["loadtest"]["command"]
    understood(arguments, {})
    assert program == "salas" and f"http://gateway:{PLAYERS_PORT}" in arguments
    assert compose["edge"]["environment"] == {"EDGE_GATEWAYS": "gateway"}
    assert f":{EDGE['EDGE_ADMIN_PORT']}/healthz" in compose["edge"]["healthcheck"]["test"][-1]


def test_compose_names_files_that_exist(compose):
    for service in compose.values():
        if build := service.get("build"):
            assert Path(build["context"], build["dockerfile"]).is_file()
        for volume in service.get("volumes", []):
            assert volume["type"] == "volume" or Path(volume["source"]).exists()

    mounts = {volume["target"]: Path(volume["source"]) for volume in compose["grafana"]["volumes"]}
    provisioning = mounts["/etc/grafana/provisioning"]
    (provider,) = read_yaml(provisioning / "dashboards" / "salas.yml")["providers"]
    home = Path(compose["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert (mounts[provider["options"]["path"]] / home.relative_to(provider["options"]["path"])).is_file()
    (source,) = read_yaml(provisioning / "datasources" / "prometheus.yml")["datasources"]
    assert source["url"] == f"http://prometheus:{compose['prometheus']['ports'][0]['target']}"


def test_compose_publishes_only_the_edge_and_can_scale(compose):
    published = {
        name: (port.get("host_ip"), int(port["published"]), port["target"])
        for name, service in compose.items()
        for port in service.get("ports", [])
    }
    assert published == {
        "edge": (None, PLAYERS_PORT, EDGE["EDGE_HTTP_PORT"]),
        "prometheus": ("127.0.0.1", 9091, 9090),
        "grafana": ("127.0.0.1", 3000, 3000),
    }
    assert not any("container_name" in service for service in compose.values())
    assert [name for name, service in compose.items() if "healthcheck" not in service] == ["loadtest"]


async def test_compose_follows_the_env_file_and_adds_the_old_ports(tmp_path):
    settings = {
        "SALAS_REDIS_URL": "redis://elsewhere:6379",
        "SALAS_AMQP_URL": "amqp://elsewhere/",
        "SALAS_TRUSTED_PROXIES": "10.1.0.0/16",
    }
    (tmp_path / ".env").write_text(
        "PORT=9090,4000,3001\nPUBLIC_PORT=80\nGATEWAY_REPLICAS=4\nROOMS_REPLICAS=3\n"
        "REDIS_APPENDFSYNC=everysec\nBUILD_FOLDER=./mine\n"
        + "".join(f"{key}={value}\n" for key, value in settings.items())
    )
    manual = (DEPLOY.parent / "docs" / "compose.md").read_text()
    override = re.search(r"# docker-compose.override.yml.*?(?=```)", manual, re.DOTALL)[0]
    (tmp_path / "docker-compose.override.yml").write_text(override)
    compose = await compose_services(tmp_path)

    assert (settings | {"PORT": "9090"}).items() <= compose["gateway"]["environment"].items()
    assert {port["published"] for port in compose["edge"]["ports"]} == {"80", "4000", "3001"}
    assert (compose["gateway"]["scale"], compose["rooms"]["scale"]) == (4, 3)
    assert {Path(compose[name]["build"]["context"]).name for name in SERVICES} == {"mine"}
    assert compose["redis"]["command"][3:5] == ["--appendfsync", "everysec"]


# Kubernetes


def selects(selector, labels):
    expressions = selector.get("matchExpressions", [])
    assert all(each["operator"] == "In" for each in expressions)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(each["key"]) in each["values"] for each in expressions
    )


def selected(objects, selector):
    return [name for name, pod in pods(objects).items() if selects(selector, pod["metadata"]["labels"])]


def ports(objects, name):
    return {port["name"]: port["containerPort"] for port in container(objects, name).get("ports", [])}


def environment(objects, name):
    return environment_of(objects, name, OPERATORS_SECRET)


def test_each_redis_that_we_ship_has_a_move_on_disk_before_it_answers(compose, manifests):
    in_pods = [
        container(objects, "redis")["args"] for objects in manifests.values() if "redis" in pods(objects)
    ]
    assert in_pods
    for command in (compose["redis"]["command"], *in_pods):
        assert "--appendonly yes --appendfsync always" in " ".join(command)


def test_pods_run_commands_and_settings_that_exist(objects):
    for name in SERVICES:
        main, env = container(objects, name), environment(objects, name)
        settings = understood(main["args"], env)
        assert main["args"][0] == name and {entry["name"] for entry in main["env"]} <= SETTINGS.keys()
        assert settings.amqp_url and ("SALAS_REDIS_URL" in env) == (name != "gateway")
        assert ports(objects, name)["admin"] == settings.admin_port
        assert pods(objects)[name]["spec"]["terminationGracePeriodSeconds"] > DRAIN_LIMIT_SECONDS
        assert main["securityContext"]["readOnlyRootFilesystem"]
    assert ports(objects, "gateway")["players"] == PLAYERS_PORT

    env = environment(objects, "loadtest")
    arguments = [expand(argument, env) for argument in container(objects, "loadtest")["args"]]
    understood(arguments, {})
    target = urlsplit(arguments[1])
    service = of_kind(objects, "Service")[target.hostname]["spec"]
    assert (service["clusterIP"], target.port) == ("None", PLAYERS_PORT)
    assert env["SALAS_LOADTEST_TOKEN"] == environment(objects, "gateway")["SALAS_LOADTEST_TOKEN"]


def test_each_secret_reaches_the_services_that_read_it_and_no_other(manifests):
    readers = {
        "SALAS_AMQP_URL": set(SERVICES),
        "SALAS_CONSOLE_TOKEN": set(SERVICES),
        "SALAS_REDIS_URL": {"rooms", "matchmaker", "timer"},
        "SALAS_DATABASE_URL": {"matchmaker"},
        "SALAS_WEBHOOK_URL": {"rooms", "matchmaker"},
        "SALAS_WEBHOOK_SECRET": {"matchmaker"},
        "SALAS_JWT_KEY": {"gateway"},
        "SALAS_SERVER_KEY": {"gateway"},
        "SALAS_LOADTEST_TOKEN": {"gateway", "loadtest"},
    }
    assert readers.keys() == {
        variable(name) for name, field in Settings.model_fields.items() if not field.repr
    }
    manual = (DEPLOY.parent / "docs" / "kubernetes.md").read_text()
    assert all(key in re.search(r"Make the two Secrets.*?\n4\. ", manual, re.DOTALL)[0] for key in readers)
    for name, objects in manifests.items():
        if name.startswith("production"):
            given = {pod: environment_of(objects, pod, dict.fromkeys(readers, "")) for pod in pods(objects)}
            tasks = given.pop("tasks", {}).keys() & readers.keys()
            assert tasks <= {"SALAS_AMQP_URL", "SALAS_CONSOLE_TOKEN", "SALAS_REDIS_URL"}
            assert {key: {pod for pod in given if key in given[pod]} for key in readers} == readers


async def test_production_takes_an_issuers_keys_with_all_else_switched_on(tmp_path):
    keys = "https://issuer.example.com/jwks.json?tenant=a"
    secret = OPERATORS_SECRET | {
        "SALAS_WEBHOOK_URL": "https://backend.example.com/hooks",
        "SALAS_WEBHOOK_SECRET": WEBHOOK_SECRET,
        "SALAS_SERVER_KEY": "the-server-api-key",
    }
    text = await kustomize(
        tmp_path, "production", SITE, settings=[f"SALAS_JWT_JWKS_URL={keys}", "SALAS_JWT_AUDIENCE=web,ios"]
    )
    objects = list(yaml.safe_load_all(text))
    gateway, rooms, matchmaker, _ = (
        understood(container(objects, name)["args"], environment_of(objects, name, secret))
        for name in SERVICES
    )
    assert (gateway.jwt_jwks_url, gateway.server_key) == (
        keys,
        "the-server-api-key",
    ) and gateway.trusted_proxies
    assert matchmaker.database_url and rooms.webhook_url and matchmaker.webhook_secret
    for pod, port in [("gateway", 443), ("matchmaker", 443), ("matchmaker", 5432)]:
        assert permits(objects, pod, "Egress", "anyone", port)


def test_the_edges_pod_matches_its_configuration(objects):
    env, main = environment(objects, "edge"), container(objects, "edge")
    assert all(name in EDGE_CONFIG for name in env.keys() - {"NAMESPACE"})
    assert ports(objects, "edge") == {
        name: EDGE[f"EDGE_{name.upper()}_PORT"] for name in ("http", "https", "admin")
    }
    gateways = of_kind(objects, "Service")[env["EDGE_GATEWAYS"].removesuffix(".salas.svc.cluster.local")][
        "spec"
    ]
    assert gateways["clusterIP"] == "None" and gateways["publishNotReadyAddresses"]
    mounts = {mount["name"]: mount["mountPath"] for mount in main["volumeMounts"]}
    assert mounts.get("tls") == env.get("EDGE_TLS")
    (config,) = [v["configMap"] for v in pods(objects)["edge"]["spec"]["volumes"] if v["name"] == "config"]
    assert of_kind(objects, "ConfigMap")[config["name"]]["data"] == {"haproxy.cfg": EDGE_CONFIG}
    assert f"monitor-uri {main['readinessProbe']['httpGet']['path']}" in EDGE_CONFIG


def test_every_selector_finds_its_pods(objects):
    for name, service in of_kind(objects, "Service").items():
        (pod,) = selected(objects, {"matchLabels": service["spec"]["selector"]})
        assert name.startswith(pod)
        assert {port["targetPort"] for port in service["spec"]["ports"]} <= ports(objects, pod).keys()
    budgets, ours = (
        of_kind(objects, "PodDisruptionBudget"),
        {*SERVICES, "edge", *({"tasks"} & pods(objects).keys())},
    )
    assert {name: selected(objects, each["spec"]["selector"]) for name, each in budgets.items()} == {
        name: [name] for name in ours
    }
    for name, monitor in of_kind(objects, "PodMonitor").items():
        found = selected(objects, monitor["spec"]["selector"])
        assert set(found) == (ours if name == "salas" else {name} & pods(objects).keys())
        assert all(monitor["spec"]["podMetricsEndpoints"][0]["port"] in ports(objects, pod) for pod in found)


def test_gateways_and_rooms_have_one_autoscaler_each_within_the_edges_room(objects):
    scalers = [
        each["spec"] for each in objects if each["kind"] in ("HorizontalPodAutoscaler", "ScaledObject")
    ]
    scaled = [name for name in ("gateway", "rooms", "tasks") if name in pods(objects)]
    assert [scaler["scaleTargetRef"]["name"] for scaler in scalers] == scaled
    assert not any(
        "replicas" in of_kind(objects, "Deployment")[name]["spec"] for name in ("gateway", "rooms")
    )
    slots = int(re.search(r"server-template gateway (\d+)", EDGE_CONFIG)[1])
    assert (scalers[0].get("maxReplicas") or scalers[0]["maxReplicaCount"]) < slots


def permits(objects, pod, direction, peer, port):
    """Whether a pod's NetworkPolicies let a peer through: a pod, a namespace, or anyone else."""

    def is_peer(entry):
        if "podSelector" in entry:
            return peer in selected(objects, entry["podSelector"])
        return selects(entry["namespaceSelector"], {"kubernetes.io/metadata.name": peer})

    side = {"Ingress": "from", "Egress": "to"}[direction]
    policies = [
        policy["spec"]
        for policy in of_kind(objects, "NetworkPolicy").values()
        if pod in selected(objects, policy["spec"]["podSelector"])
        and direction in policy["spec"]["policyTypes"]
    ]
    return not policies or any(
        port in [each["port"] for each in rule["ports"]]
        and (side not in rule or any(map(is_peer, rule[side])))
        for policy in policies
        for rule in policy.get(direction.lower(), [])
    )


def test_the_network_lets_through_what_is_needed_and_no_more(manifests):
    objects = manifests["dev"]
    flows = {
        (source, target, port)
        for source in (*pods(objects), "monitoring", "anyone")
        for target in pods(objects)
        for port in ports(objects, target).values()
        if permits(objects, source, "Egress", target, port)
        and permits(objects, target, "Ingress", source, port)
    }
    assert flows == {
        *((source, "edge", port) for source in ("anyone", "monitoring") for port in (8080, 8443)),
        *(("edge", "gateway", port) for port in (PLAYERS_PORT, ADMIN_PORT)),
        ("loadtest", "gateway", PLAYERS_PORT),
        ("gateway", "rooms", int(environment(objects, "rooms")["SALAS_STREAM_PORT"])),
        *((name, "rabbitmq", 5672) for name in SERVICES),
        *((name, "redis", 6379) for name in SERVICES if name != "gateway"),
        ("matchmaker", "postgres", 5432),
        *(("monitoring", name, ADMIN_PORT) for name in SERVICES),
        ("monitoring", "edge", EDGE["EDGE_ADMIN_PORT"]),
        ("monitoring", "rabbitmq", 15692),
    }
