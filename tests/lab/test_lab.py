import subprocess
import sys

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from web3.exceptions import ContractCustomError

from vorq_lab import InputError, Lab, LabError, load_scenario, reverts


@pytest.fixture(params=["chain", "twin"])
def lab(request):
    with Lab.start(engine=request.param) as lab:
        yield lab


def test_a_late_fail_reads_as_a_receipt(lab):
    you = lab.onboard(ceiling=4, requested=4)
    job = you.claim()
    lab.advance(minutes=5, seconds=1)
    assert repr(you.fail(job)).splitlines() == [
        "0:05:01 you → fail(job-1)",
        "  ReputationChanged(provider=1, milli=960)",
        "  Ended(job=job-1, cause=3 (failed))",
        "  reputation 1000 → 960, grant 4 → 3, held 1 → 0",
    ]


def test_a_revert_is_typed_and_explained(lab):
    you = lab.onboard()
    job = you.claim()
    with pytest.raises(reverts.AtCapacity, match="as many jobs as its grant allows"):
        you.claim()
    assert lab.attempt(lab.reclaim, job).revert == "SlaNotExpired"
    lab.advance("1h 1s")
    assert lab.reclaim(job).events == ["ReputationChanged", "Ended"]
    assert (you.reputation, you.active_jobs, you.jobs) == (960, 0, [])


@pytest.mark.parametrize(
    ("step", "says"),
    [
        (lambda lab: lab.onboard("b", reputation=-1), "reputation must be a whole number"),
        (lambda lab: lab.onboard(), "already onboarded"),
        (lambda lab: lab.provider().request(2.5), "slots must be a whole number"),
        (lambda lab: lab.provider().settle("job-9"), "no job called 'job-9'"),
        (lambda lab: lab.advance("5"), "with its unit"),
        (lambda lab: lab.advance(seconds=-1), "between 0s and"),
        (lambda lab: lab.post(sla="soon"), "sla must be a window"),
        (lambda lab: lab.post(registry="C"), "'A' or 'B'"),
    ],
)
def test_a_wrong_argument_is_named(step, says):
    lab = Lab.start(engine="twin")
    lab.onboard()
    with pytest.raises(InputError, match=says):
        step(lab)


def test_names_stay_text(lab):
    you = lab.onboard("<script>x</script>")
    assert "<script>" not in you._repr_html_() + you.claim()._repr_html_()


def test_the_lab_follows_what_is_sent_with_plain_web3():
    with Lab.start() as lab:
        you = lab.onboard()
        job = you.claim()
        lab.advance("2h")
        assert lab.rpc_url.startswith("http://127.0.0.1:")
        reclaim = lab.job_registry().functions.reclaim(lab.job_id(job))
        lab.w3.eth.wait_for_transaction_receipt(reclaim.transact({"from": lab.w3.eth.accounts[-1]}))
        assert you.jobs == []
        assert lab.trace.jobs_table().outcome.tolist() == ["reclaimed"]


def test_the_twin_says_that_it_has_no_chain():
    with pytest.raises(LabError, match="no chain"):
        Lab.start(engine="twin").provider_registry()


def test_metrics_are_served_under_vorqds_names():
    with Lab.start(load_scenario("ramp"), engine="twin") as lab:
        url = lab.serve_metrics()
        lab.advance("1h")
        page = httpx.get(url, trust_env=False).text
        record = lab.trace.provider()
    samples = {s.name: s.value for f in text_string_to_metric_families(page) for s in f.samples}
    assert samples["vorqd_capacity_granted"] == record.grant == 1
    assert samples["vorqd_jobs_settled_total"] == record.outcomes["settled"] > 30
    assert samples["vorqd_jobs_claimed_total"] == len(record.jobs)
    assert samples["vorqd_capacity_free"] == samples["vorqd_model_free"] == 0
    for histogram in ("vorqd_backend_latency_seconds", "vorqd_job_duration_seconds"):
        assert 80 < samples[f"{histogram}_sum"] / samples[f"{histogram}_count"] < 100
    assert "0:00:00 the network grants 1 of the 4 slots configured" in lab.trace.log()


def test_plain_web3_names_a_revert_and_still_raises_its_own_error():
    with Lab.start() as lab:
        job = lab.onboard().claim()
        reclaim = lab.job_registry().functions.reclaim(lab.job_id(job))
        with pytest.raises(reverts.SlaNotExpired) as raised:
            reclaim.transact({"from": lab.w3.eth.accounts[-1]})
    assert isinstance(raised.value, ContractCustomError) and raised.value.data.startswith("0x")


def test_a_provider_or_a_job_of_another_lab_is_refused():
    one, other = Lab.start(engine="twin"), Lab.start(engine="twin")
    you, namesake = one.onboard(), other.onboard()
    namesake.claim()
    with pytest.raises(InputError, match="belongs to another lab"):
        other.curation.set_listed(you, False)
    with pytest.raises(InputError, match="belongs to another lab"):
        namesake.settle(you.claim())


def test_a_lesson_on_the_twin_imports_nothing_that_a_browser_lacks():
    program = """
import sys
import vorq_lab.network
vorq_lab.network.DEFAULT_ENGINE = "twin"
lacking = {"web3", "uvicorn", "pandas", "numpy", "httpx", "joblib"}
sys.modules.update(dict.fromkeys(lacking))
from vorq_lab import Lab
Lab.start().onboard().claim()
assert "subprocess" not in sys.modules
from vorq_lab.course import lesson7, readiness, sharing
from vorq_lab.course import welcome
print(welcome.panel(), lesson7.cases(), readiness.check(), sharing.share())
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "on the simulator" in ran.stdout, ran.stderr


def test_a_failed_lazy_import_shows_its_own_error():
    program = "import sys; sys.modules['pydantic'] = None; from vorq_lab import Lab"
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "import of pydantic halted" in ran.stderr.splitlines()[-1]
