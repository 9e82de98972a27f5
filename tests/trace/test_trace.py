from vorq_lab import Scenario, load_scenario, make_config, simulate
from vorq_lab.sim.simulation import Simulation
from vorq_lab.trace.metrics import Scraper


def test_the_tables():
    trace = simulate(load_scenario("ramp"))
    settled = trace.summary()["providers"]["you"]["settled"]
    assert (trace.jobs_table().outcome == "settled").sum() == settled > 0
    assert trace.polls_table().because[0] == "the grant is 1 and the daemon holds 0"
    assert (trace.events_table().function == "submitAndSettle").sum() == settled


def test_the_metrics_page_is_gone_while_the_daemon_is_down_and_then_counts_from_zero():
    scenario = Scenario(
        providers=[{"config": make_config(concurrency=1), "backend": {"samples": [50]}}],
        demand=[{"kind": "batch", "orders": 2}],
        incidents=[{"kind": "crash", "at": 200, "lasts": 100}],
    )
    with Simulation(scenario, "twin") as run:
        scraper, pages = Scraper(run.trace), []
        for moment in (190, 250, 400):
            run.run_until(moment)
            pages.append(scraper.scrape())
    before, down, after = pages
    assert "vorqd_jobs_settled_total 2.0" in before and down is None
    assert "vorqd_jobs_settled_total 0.0" in after
