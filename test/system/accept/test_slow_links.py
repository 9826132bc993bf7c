"""A fault between hosts stays open through every retest until it is mended. Then one retest closes it."""

import pytest
from delivery import ACCEPT, HEALTHY, SLOW, first_run, on_four, printed, without_gpu
from harness import throttled

pytestmark = without_gpu


# One pair meets the limit across that uplink, and two at once do not.
@pytest.mark.parametrize("fault", [{"HOSTS_LINK": f"1-2={SLOW}"}, {"HOSTS_UPLINK": "3=1mbit"}], ids=["link", "uplink"])
def test_it_fails_until_it_is_mended(here, fault):
    here.environment["HOSTS_SLOW"] = throttled(4, HEALTHY)
    (here.path / "switches.conf").write_text(
        "SwitchName=leaf1 Nodes=n[1-2]\nSwitchName=leaf2 Nodes=n[3-4]\nSwitchName=spine Switches=leaf[1-2]\n"
    )
    accept = first_run(here, "--collectives allreduce -n 4") + " --topology switches.conf"
    retest = printed(here.run(on_four(accept), code=1, **fault).output, "After a repair: ")
    for command in (retest, f"{ACCEPT} --retest n1 -o run", retest):
        assert "Retesting" in here.run(on_four(command), code=1, **fault).output
    assert "4 of 4 hosts accepted" in here.run(on_four(retest)).output
