"""accept on a real Kubernetes cluster, whose nodes offer GPUs that are only counted."""

import base64
import json
import shutil
import tarfile

import pytest
import yaml
from delivery import HEALTHY, SLOW, only, printed, statuses, without_gpu
from harness import TEST_FOLDER, has_test_hosts, wait_until
from kubernetes_bed import IMAGE, PROGRAMS, acceptance, started_cluster

pytestmark = [
    without_gpu,
    pytest.mark.skipif(
        not has_test_hosts() or not shutil.which("micromamba"),
        reason="the cluster needs root, and micromamba to fetch Kubernetes",
    ),
]
TEMPLATES = TEST_FOLDER.parent / "launch/kubernetes"
# A test can act on a stage once this is printed. With so many repeats, it then runs for some seconds more.
UNDER_WAY, LONG = "Plan: ", 32


@pytest.fixture(scope="module")
def running_cluster(tmp_path_factory):
    with started_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def cluster(running_cluster):
    running_cluster.reset()
    return running_cluster


def reasons_of(here, host):
    return str(next(one for one in here.analyze("run --complete")["hosts"] if one["name"] == host))


def test_a_slow_node_fails_under_its_own_name_until_it_is_repaired(here, cluster):
    cluster.throttle("n3", SLOW)
    output = cluster.run(here, acceptance(here), code=1)
    assert statuses(here) == only("n3", "FAIL")
    assert cluster.objects() == []
    cluster.shell(printed(output, "  To leave the hosts at fault out: "))
    assert cluster.shell("kubectl get nodes -o name --field-selector spec.unschedulable=true") == "node/n3\n"
    retest = printed(output, "After a repair: ")
    assert "Retesting n3" in cluster.run(here, retest, code=1)
    assert statuses(here) == only("n3", "FAIL")
    cluster.throttle("n3", HEALTHY)
    cluster.shell("kubectl cordon n1 n2 n4")
    assert "4 of 4 hosts accepted" in cluster.run(here, retest)
    assert here.analyze("run.tar.gz --complete")["verdict"] == "PASS"
    assert cluster.objects() == []


@pytest.mark.parametrize("node", ["n1", "n3"])
def test_a_deleted_pod_does_not_fail_its_node(here, cluster, node):
    job = cluster.start(here, acceptance(here, repeats=LONG))
    job.wait_for(UNDER_WAY)
    log = "results/nccl_matrix.h5.evidence/attempt1/n4/planted.log"
    plant = f"cd /run/shakedown/work; mkdir -p $(dirname {log}); echo evidence >{log}"
    cluster.shell(f"kubectl exec {cluster.pods()['n4']['metadata']['name']} -- sh -c '{plant}'")
    cluster.shell(f"kubectl delete pod --field-selector spec.nodeName={node} --wait=false")
    assert "kubectl cordon" not in job.finish(3).output
    assert (here.path / "run" / log).read_text() == "evidence\n"
    assert statuses(here) == only(node, "INCOMPLETE")
    assert "the pod was deleted" in reasons_of(here, node)
    assert cluster.objects() == []


def test_a_node_whose_gpus_are_taken_is_incomplete_and_its_job_is_left_alone(here, cluster):
    container = {"name": "job", "image": "localhost/busybox:1", "resources": {"limits": {"nvidia.com/gpu": 1}}}
    spec = {"nodeName": "n2", "containers": [container], "terminationGracePeriodSeconds": 0}
    cluster.shell(
        "kubectl create -f -",
        json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "job"}, "spec": spec}),
    )
    cluster.run(here, acceptance(here), code=3)
    assert statuses(here) == only("n2", "INCOMPLETE")
    assert "Insufficient nvidia.com/gpu" in reasons_of(here, "n2")
    assert cluster.objects() == ["pod/job"]


def test_a_missing_image_is_named(here, cluster):
    output = cluster.run(here, acceptance(here, "--hosts n[1-2]", image="localhost/missing:1"), code=3)
    assert statuses(here) == {"n1": "INCOMPLETE", "n2": "INCOMPLETE"}
    assert "Coverage: 0 of 2 hosts" in output
    assert "localhost/missing:1" in reasons_of(here, "n2")
    assert cluster.objects() == []


def test_an_account_is_told_which_rights_it_lacks_and_those_suffice_under_the_baseline(here, cluster):
    config = here.path / "kubeconfig"
    cluster.shell(f"""
        kubectl create namespace shakedown
        kubectl label namespace shakedown pod-security.kubernetes.io/enforce=baseline
        kubectl create serviceaccount shakedown -n shakedown
        token=$(kubectl create token shakedown -n shakedown)
        cp $KUBECONFIG {config}
        kubectl --kubeconfig {config} config set-credentials admin --token $token""")
    command = acceptance(here, "--hosts n[1-2] --namespace shakedown")
    refusal = cluster.run(here, command, code=2, KUBECONFIG="kubeconfig")
    assert "may not: list nodes, create pods" in refusal
    assert not (here.path / "run").exists()
    cluster.shell(f"kubectl apply -f {TEMPLATES}/rights.yaml")
    assert "refuses the capabilities IPC_LOCK and SYSLOG" in cluster.run(here, command, KUBECONFIG="kubeconfig")
    assert cluster.objects() == []


def test_a_killed_run_resumes_beside_another_and_its_key_stays_its_own(here, cluster):
    command = acceptance(here, "--hosts n[1-2]", repeats=LONG)
    job = cluster.start(here, command)
    job.wait_for(UNDER_WAY)
    key = base64.b64decode(cluster.shell("kubectl get secrets -o jsonpath={.items[0].data.key}")).decode()
    pods = cluster.pods()
    assert "another accept" in cluster.run(here, command, code=2)
    assert cluster.pods()["n1"]["metadata"]["uid"] == pods["n1"]["metadata"]["uid"]
    job.kill_everything()

    (here.path / "own").write_text(key)
    cluster.run(here, "sh -c \"chmod 600 own; ssh-keygen -q -t ed25519 -N '' -f other\"")
    login = "ssh -F /dev/null -p 2222 -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    address = pods["n2"]["status"]["podIP"]
    assert "Permission denied" in cluster.run(here, f"{login} -i other {address} true", code=255)
    cluster.run(here, f"{login} -i own {address} true")

    other = cluster.start(here, acceptance(here, "--hosts n[3-4]", folder="beside"))
    output = cluster.run(here, command)
    assert "Resuming run" in output
    assert "== preflight" not in output
    other.finish(0)
    assert cluster.objects() == []
    with tarfile.open(here.path / "run.tar.gz") as bundle:
        stored = b"".join(bundle.extractfile(member).read() for member in bundle)
    assert key.splitlines()[1].encode() not in stored


def test_a_node_whose_device_plugin_has_gone_is_not_forgotten(here, cluster):
    def offer(count):
        gpus = {"nvidia.com/gpu": str(count)}
        patch = json.dumps({"status": {"capacity": gpus, "allocatable": gpus}})
        cluster.shell(f"kubectl patch node n2 --subresource status -p '{patch}'")

    offer(0)
    try:
        assert "n2 cannot take part (the node offers no" in cluster.run(here, acceptance(here, "--dry-run"))
    finally:
        offer(8)


def kubectl_that(here, cluster, script):
    """Returns a PATH on which kubectl first runs `script`, where $real is the true one."""
    stand_in = here.path / "bin/kubectl"
    stand_in.parent.mkdir()
    real = shutil.which("kubectl", path=cluster.variables["PATH"])
    stand_in.write_text(f'#!/bin/bash\nreal={real} here={here.path}\n{script}\nexec $real "$@"\n')
    stand_in.chmod(0o755)
    return f"{stand_in.parent}:{cluster.variables['PATH']}"


def test_a_reboot_fails_its_node_but_a_moment_of_trouble_costs_nothing(here, cluster):
    path = kubectl_that(
        here,
        cluster,
        """
        case "$*" in
          *"tar -czf"*) if mkdir $here/dropped 2>/dev/null; then echo connection reset >&2; exit 1; fi ;;
          *"get pods"*) if [[ -e $here/dropped ]] && mkdir $here/unready 2>/dev/null; then
            $real "$@" | jq '.items[].status.conditions[] |= if .type == "Ready" then .status = "False" else . end'
            exit; fi ;;
          *"get nodes"*) if [[ -e $here/rebooted ]]; then
            $real "$@" | jq '.items[2].status.nodeInfo.bootID = "another"'; exit; fi ;;
        esac""",
    )
    job = cluster.start(here, acceptance(here, "--hosts n[1-3]", repeats=LONG), PATH=path)
    job.wait_for(UNDER_WAY)
    (here.path / "rebooted").touch()
    cluster.shell("kubectl delete pod --field-selector spec.nodeName=n3 --wait=false")
    assert "could not be fetched" not in job.finish(1).output
    assert (here.path / "unready").exists()
    assert statuses(here) == {"n1": "PASS", "n2": "PASS", "n3": "FAIL"}
    assert "rebooted" in reasons_of(here, "n3")


def test_a_dry_run_writes_the_patched_pods_and_creates_nothing(here, cluster):
    patch = here.path / "rdma.yaml"
    patch.write_text("spec: {containers: [{name: shakedown, resources: {limits: {rdma/ib: 1}}}]}\n")
    cluster.run(here, acceptance(here, "--pod-patch rdma.yaml --dry-run"))
    manifests = here.path / "run/configs/kubernetes.yaml"
    _, *pods = yaml.safe_load_all(manifests.read_text())
    assert [pod["spec"]["containers"][0]["resources"]["limits"] for pod in pods] == [
        {"nvidia.com/gpu": 8, "rdma/ib": 1}
    ] * 4
    assert cluster.objects() == []
    cluster.shell(f"kubectl create --dry-run=server -f {manifests}")
    for text, words in {
        "spec: {containers: [{name: main}]}": "named 'shakedown'",
        "spec: {hostNetwrk: true}": "hostNetwrk",
        "[": "is no patch",
    }.items():
        patch.write_text(text)
        assert words in cluster.run(here, acceptance(here, "--pod-patch rdma.yaml"), code=2)
        assert cluster.objects() == []


def pod_as_the_operator_makes_it(here, role, name, node):
    """From the template, less what keeps two pods off one node."""
    job = yaml.safe_load((TEMPLATES / "mpijob.yaml").read_text())
    spec = job["spec"]["mpiReplicaSpecs"][role]["template"]["spec"]
    del spec["affinity"]
    spec |= {"nodeName": node, "hostname": name, "subdomain": "job", "restartPolicy": "Never"}
    spec["volumes"][1] = {"name": "results", "hostPath": {"path": str(here.path)}}
    spec["volumes"].append({"name": "ssh", "hostPath": {"path": str(here.path / "ssh")}})
    (container,) = spec["containers"]
    container |= {"image": IMAGE, "resources": {}}
    container["volumeMounts"].append({"name": "ssh", "mountPath": "/root/.ssh"})
    container["args"] = [
        "--profile",
        "p.yaml",
        "--nccl-flags",
        "--nodes 2 -b 32K -e 32K -n 4 --collectives allreduce",
        "-o",
        "run",
    ]
    variables = {"PATH": f"{PROGRAMS}:/opt/bin:/usr/bin:/bin"}
    if role == "Launcher":
        variables |= {
            "OMPI_MCA_orte_default_hostfile": "/results/hostfile",
            "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
        }
    container["env"] += [{"name": key, "value": value} for key, value in variables.items()]
    return json.dumps(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "labels": {"job": "job"}}, "spec": spec}
    )


def test_the_pods_of_an_mpijob_are_judged_by_their_nodes(here, cluster):
    acceptance(here)
    places = {
        "job-launcher": "n1",
        "job-worker-0": "n3",
        "job-worker-1": "n3",
        "job-worker-2": "n2",
        "job-worker-3": "n4",
    }
    (here.path / "hostfile").write_text("".join(f"{name}.job.default.svc slots=8\n" for name in places))
    here.run("sh -c \"mkdir ssh; ssh-keygen -q -t ecdsa -N '' -f ssh/id_rsa; cp ssh/id_rsa.pub ssh/authorized_keys\"")
    service = {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": {"job": "job"}}
    cluster.shell(
        "kubectl apply -f -",
        json.dumps({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "job"}, "spec": service}),
    )
    for name, node in list(places.items())[1:]:
        cluster.shell("kubectl create -f -", pod_as_the_operator_makes_it(here, "Worker", name, node))
    cluster.shell("kubectl wait pods --all --for condition=Ready --timeout 300s")
    cluster.shell("kubectl create -f -", pod_as_the_operator_makes_it(here, "Launcher", "job-launcher", "n1"))
    wait_until(lambda: cluster.pods()["n1"]["status"]["phase"] in ("Failed", "Succeeded"))
    log = cluster.shell("kubectl logs job-launcher")
    assert "is a second pod on the node n3" in log
    assert statuses(here) == only("n3", "PASS"), log
    both = "job-worker-0.job.default.svc,job-worker-1.job.default.svc"
    mpirun = f"mpirun --allow-run-as-root --mca orte_keep_fqdn_hostnames 1 --host {both}"
    mpirun += f" {PROGRAMS}/nccl_matrix --backend mpi -e 1K"
    assert "two pods are on the node n3" in cluster.run(here, f"kubectl exec job-worker-0 -- {mpirun}", code=2)


# The node stays off, so this one comes last.
def test_a_node_that_loses_its_power_fails_alone(here, cluster):
    job = cluster.start(here, acceptance(here, repeats=LONG))
    job.wait_for(UNDER_WAY)
    cluster.shell("power-off n1")
    job.finish(1)
    assert statuses(here) == only("n1", "FAIL")
    assert "Kubelet stopped posting node status" in reasons_of(here, "n1")
    assert cluster.objects() == []
