"""What people ask of a cluster in use: --show, --best, --racks, --baseline and --history; and what a PASS saw."""

import re

import pytest
from harness import host_statuses, subjects
from large_fleet import FLAGS, name, rounds, write_fleet
from logs import nccl_tests_log
from noisy_fleets import Recipe, trial


def best(here, count, flags=FLAGS):
    listed = here.run(f"analyze {flags} --best {count}").output
    ranges = [part.split("-") for part in re.fullmatch(r"gpu\[?([\d,-]+)\]?\n", listed)[1].split(",")]
    return {host - 1 for ends in ranges for host in range(int(ends[0]), int(ends[-1]) + 1)}


def test_show_has_a_host_s_faults_and_its_figures_beside_the_limit_and_the_fleet(here):
    write_fleet(here.path, 256, faulty=True)
    shown = here.run(f"analyze {FLAGS} --racks racks.csv --show gpu0077.example.org", code=1).output
    assert shown.startswith("Verdict: FAIL, repair: gpu0077\n")
    assert "Rack: R10\n  Leaves: leaf2\n" in shown
    assert re.search(r"ib_write_bw +mlx5_4 +19\d\.\d\d +380\.00 +3[89]\d\.\d\d +Gb/s +FAIL", shown)
    assert "gpu0037" not in shown
    # Its partner is not shown with the figures that it spoilt.
    assert "FAIL" not in here.run(f"analyze {FLAGS} --show gpu0078").output
    assert "the uplinks of leaf5" in here.run(f"analyze {FLAGS} --show gpu0170", code=3).output
    assert "left out" in here.run(f"analyze {FLAGS} --show gpu0001 --without gpu0001", code=3).output
    assert "gpu[0001-0256]" in here.run(f"analyze {FLAGS} --show gpu77", code=2).output
    assert "cannot be combined" in here.run(f"analyze {FLAGS} --show gpu0001 --best 2", code=2).output


def test_best_takes_accepted_hosts_under_the_fewest_leaves(here):
    write_fleet(here.path, 320, faulty=True)
    accepted = {int(host[3:]) - 1 for host, status in host_statuses(here.analyze(FLAGS)).items() if status == "PASS"}
    for count, leaves in ((1, 1), (20, 1), (96, 3), (97, 4), (len(accepted), 9)):
        chosen = best(here, count)
        assert (len(chosen), len({host // 32 for host in chosen}), chosen <= accepted) == (count, leaves, True)
    assert f"{len(accepted)} are accepted" in here.run(f"analyze {FLAGS} --best 320", code=2).output


def test_best_leaves_out_a_host_that_passes_but_is_slow_and_not_its_partners(here):
    slow = {3, 17, 40, 41, 63, 64, 70, 71}
    write_fleet(here.path, 72, speed=lambda host: 0.95 if host in slow else 1)
    assert here.analyze(FLAGS)["verdict"] == "PASS"
    assert best(here, 64) == set(range(72)) - slow
    assert not best(here, 31) & slow
    (here.path / "fleet/topology.conf").unlink()
    assert len({host // 8 for host in best(here, 8, f"{FLAGS} --racks racks.csv")}) == 1


def gpu_table(slow, count=64):
    rows = [
        f"n{host},{gpu},gemm_bf16,{slow.get((host, gpu), slow.get(host, 668))},TFLOPS"
        for host in range(count)
        for gpu in range(8)
    ]
    return "\n".join(["host,gpu,test,value,unit", *rows])


RACKS_OF_EIGHT = "host,rack\n" + "".join(f"n{host},R{host // 8}\n" for host in range(64))


def parts_at_fault(here, slow, racks=RACKS_OF_EIGHT):
    (here.path / "t.csv").write_text(gpu_table(slow))
    (here.path / "p.yaml").write_text("limits: [{test: gemm_bf16, min: 620 TFLOPS}]")
    (here.path / "racks.csv").write_bytes(racks if isinstance(racks, bytes) else racks.encode())
    with_racks, without = (here.analyze(f"t.csv --profile p.yaml {flag}") for flag in ("--racks racks.csv", ""))
    assert (host_statuses(with_racks), with_racks["exclude"]) == (host_statuses(without), without["exclude"])
    return {fault["part"]: fault["hosts"] for fault in with_racks["faults"]}


def test_slow_neighbours_are_one_fault_of_their_rack(here):
    slow = {9: 600, 10: 605, 12: 600, (13, 2): 615, (14, 1): 400, 40: 600}
    assert parts_at_fault(here, slow) == {"rack R1": ["n9", "n10", "n12", "n13"], "n14 GPU 1": ["n14"], "n40": ["n40"]}


@pytest.mark.parametrize(
    "slow",
    [
        {9: 600, 10: 600},
        {1: 600, 9: 600, 17: 600},
        {(9, 1): 600, (10, 1): 600, (11, 1): 600},
        dict.fromkeys(range(0, 64, 3), 600),
    ],
)
def test_what_may_be_chance_is_not_blamed_on_a_rack(here, slow):
    assert len(parts_at_fault(here, slow)) == len(slow)


@pytest.mark.parametrize(
    "racks",
    [
        "Rack;U;Hostname\r\nR1;4;N9.example.org\r\nr1;5;n10\r\nR1;6;n12\r\nR9;1;spare\r\n".encode("utf-16"),
        "Hall B\n\n| host | rack |\n|---|---|\n| n[9-10,12] | R1 |\n",
        "主机，机柜\nn9，R1\nn10，R1\nn12，R1\n",
    ],
)
def test_racks_are_read_as_people_save_them(here, racks):
    assert list(parts_at_fault(here, {9: 600, 10: 600, 12: 600}, racks)) == ["rack R1"]


@pytest.mark.parametrize(
    ("racks", "complaint"),
    [
        ("gpu0001,R1\n", "no header with the columns host and rack"),
        ("host,rack\ngpu0001,R1\ngpu0002,\n", "racks.csv:3: the row needs both"),
        ("host,rack\ngpu0001,R1\ngpu0001,R2\n", "racks.csv:3: gpu0001 is in R2 here, and in R1 above"),
        ("host rack\ngpu0001 Row 1\n", "more cells than the header"),
        ("host,rack\nnode1,R1\n", "names none of the hosts"),
    ],
)
def test_a_bad_list_of_racks_is_refused(here, racks, complaint):
    write_fleet(here.path, 4)
    (here.path / "racks.csv").write_text(racks)
    assert complaint in here.run(f"analyze {FLAGS} --racks racks.csv", code=2).output


def test_the_list_of_racks_may_lie_among_the_inputs(here):
    write_fleet(here.path, 4)
    (here.path / "racks.csv").rename(here.path / "fleet/racks.csv")
    assert here.analyze(f"{FLAGS} --racks fleet/racks.csv")["verdict"] == "PASS"


def conclusion(here, inputs, baseline):
    return here.run(f"analyze {inputs} --baseline {baseline} --full", code=None).output.splitlines()[1].strip()


def test_a_comparison_opens_with_its_conclusion_and_what_changed(here):
    for folder, version, share in (("old", "2.27.3", 1), ("new", "2.28.9", 0.96)):
        (here.path / folder).mkdir()
        for pair in range(108):
            log = nccl_tests_log((478 + pair % 5) * share, (f"n{pair}", f"m{pair}"))
            (here.path / folder / f"{pair}.log").write_text(f"NCCL version {version}+cuda12.8\n{log}")
    assert conclusion(here, "new --rails 8x400", "old") == (
        "Since the baseline: allreduce 2x8 is 4% slower on all 108 pairs; NCCL went from 2.27.3 to 2.28.9"
    )
    assert subjects(here.analyze("new --rails 8x400 --baseline old"), "regression") == ["allreduce 2x8"]
    assert "4% faster on all 108 pairs" in conclusion(here, "old --rails 8x400", "new")


def test_a_comparison_tells_noise_from_one_slow_host(here):
    write_fleet(here.path / "old", 128, seed=2)
    write_fleet(here.path, 128)
    assert conclusion(here, FLAGS, "old/fleet") == "Since the baseline: no figure has changed by more than its noise"
    write_fleet(here.path, 128, speed=lambda host: 0.9 if host == 6 else 1)
    assert conclusion(here, FLAGS, "old/fleet").endswith("10% slower on 4 of 256 pairs, each of them with gpu0007")
    # Neither a gain of them all nor a loss of half hides the other.
    write_fleet(here.path, 128, speed=lambda host: 0.8 if host == 6 else 1.03)
    assert re.search("20% slower on 4 of 256 .* 3% faster on 252 of 256", conclusion(here, FLAGS, "old/fleet"))
    write_fleet(here.path, 128, speed=lambda host: 0.5 if host < 40 else 1)
    slowed = sum(min(pair) < 40 for pairs in rounds(128) for pair in pairs)
    assert f"50% slower on {slowed} of 256 pairs" in conclusion(here, FLAGS, "old/fleet")


def test_history_takes_a_folder_of_runs_up_to_the_one_that_is_judged(here):
    for week in range(1, 12):
        write_fleet(
            here.path / "made", 32, seed=week, speed=lambda host, week=week: 0.94 if (host, week) == (4, 10) else 1
        )
        (here.path / "weeks").mkdir(exist_ok=True)
        (here.path / "made/fleet").rename(here.path / f"weeks/week{week}")
    (here.path / "weeks/README.md").write_text("Every Monday.\n")
    assert subjects(here.analyze("weeks/week10 --history weeks"), "drift") == [name(4)]
    assert not subjects(here.analyze("weeks/week11 --history weeks"), "drift")
    trend = (
        here.run("analyze weeks/week10 --history weeks --full", code=None).output.split("\nDrift\n")[1].splitlines()[1]
    )
    assert len(re.findall(r"\d+\.\d\d", trend)) == 10
    assert "holds no run from before" in here.run("analyze weeks/week1 --history weeks", code=2).output


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe("allreduce 2x8", 32, 0.02),
        Recipe("allreduce 2x8", 2, 0.01, limit=0.9),
        Recipe("allreduce 1x8", 16, 0.02),
        Recipe("ib_write_bw", 8, 0.02, 2),
        Recipe("gemm_bf16", 8, 0.02),
    ],
    ids=str,
)
def test_a_host_with_the_stated_smallest_loss_is_named_nine_times_in_ten(here, recipe):
    losses, named = zip(*(trial(recipe, seed, here.path) for seed in range(30)), strict=True)
    assert sum(named) >= 27
    assert max(losses) <= 0.25


def test_a_pass_says_what_it_could_have_seen(here):
    write_fleet(here.path, 64)
    assert re.search(
        r"would have shown: \d+% in gemm_bf16, .*\d+% in allreduce 2x8", here.run(f"analyze {FLAGS} --full").output
    )
    (here.path / "t.csv").write_text("collective,shape,hosts,busbw_gb_s\nallreduce,2x8,a b,480\n")
    assert "too few to show that one host is slower" in here.run("analyze t.csv").output
