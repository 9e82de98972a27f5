"""How the twin's cost grows, and the chain against a tuned web3."""

import gc
from collections.abc import Callable
from itertools import count
from statistics import fmean, median
from time import perf_counter, process_time

from eth_account import Account
from web3 import IPCProvider, Web3
from web3.middleware import SignAndSendRawMiddlewareBuilder

from vorq_lab import Lab, Scenario, make_config, simulate
from vorq_lab.files import Json
from vorq_lab.network import Receipt, ops
from vorq_lab.network.chain.wallets import typed_data
from vorq_lab.sim.simulation import Simulation

DAY = 86_400


def seconds(work: Callable[[], object], clock: Callable[[], float] = perf_counter) -> float:
    gc.collect()
    began = clock()
    work()
    return clock() - began


def processor_seconds(work: Callable[..., object], *arguments: object) -> float:
    """For work in this process alone. Other programs disturb this less than they do the clock."""
    return seconds(lambda: work(*arguments), process_time)


def _growth(play: Callable[[int], object], size: int) -> Json:
    def small_ones() -> float:  # Ten, so that both sides meet as much of the machine's noise.
        return fmean(processor_seconds(play, size) for _ in range(10))

    pairs = [(processor_seconds(play, 10 * size), small_ones()) for _ in range(7)]
    large, small = map(median, zip(*pairs, strict=True))
    return {"lab": large, "baseline": small, "unit": "s", "ratio": large / small}


def providers_growth_10x() -> Json:
    def play(n: int) -> None:
        providers = [{"name": f"p{i}", "config": make_config(concurrency=4)} for i in range(n)]
        demand = {"kind": "steady", "per_hour": 120 * n}
        simulate(Scenario(duration=3600, providers=providers, demand=[demand]))

    return _growth(play, 20)


def twin_growth_10x() -> Json:
    def play(jobs: int) -> None:
        config = make_config(sla="24h", concurrency=40, rate_limit={"24h": jobs})
        provider = {"config": config, "ceiling": jobs, "backend": {"slots": 40}}
        demand = {"kind": "batch", "orders": jobs, "sla": "24h"}
        simulate(Scenario(duration=DAY, providers=[provider], demand=[demand]))

    return _growth(play, 3000)


def _busy(hours: float) -> Scenario:
    provider = {"config": make_config(concurrency=4), "backend": {"job_time": 57.5}}
    return Scenario(duration=hours * 3600, providers=[provider], demand=[{"kind": "unlimited"}])


def chain_vs_web3() -> Json:
    traces = []
    took = seconds(lambda: traces.append(simulate(_busy(4), "chain")))
    ours = sum(isinstance(event, Receipt) for event in traces[0].events) / took
    theirs = _web3_pace(jobs=200)
    return {"lab": ours, "baseline": theirs, "unit": "tx/s", "ratio": ours / theirs}


def _web3_pace(jobs: int) -> float:
    """Post, claim and settle with web3 over IPC, signing with coincurve, with no spare call."""
    import coincurve  # noqa: F401 (eth-account signs with it if it is there)

    with Lab.start() as lab:
        lab.post()  # Registers the model.
        w3, key = Web3(IPCProvider(lab._chain.anvil.ipc_path)), Account.create()
        w3.provider.make_request("anvil_setBalance", [key.address, hex(10**20)])
        w3.middleware_onion.inject(SignAndSendRawMiddlewareBuilder.build(key), layer=0)
        providers = lab.provider_registry().functions
        providers.register(key.address, 4, True, 1000).transact(
            {"from": providers.curation().call()}
        )
        registry = w3.eth.contract(lab.job_registry().address, abi=lab.job_registry().abi)
        now, chain_id, call = (
            w3.eth.get_block("latest").timestamp,
            w3.eth.chain_id,
            registry.functions,
        )

        def sign(kind: str, *values: object) -> bytes:
            message = typed_data("VORQ Jobs", chain_id, registry.address, kind, values)
            return key.sign_typed_data(full_message=message).signature

        nonces = count()
        known = {
            "from": key.address,
            "chainId": chain_id,
            "gas": 10**6,
            "gasPrice": w3.eth.gas_price * 2,
        }
        w3.middleware_onion.remove("validation")

        def work() -> None:
            for i in range(jobs):
                order = (Web3.keccak(i), 1, 3600, 1, 1, 1, ops.UNITS_OUT, 0, now + 3600)
                job = Web3.solidity_keccak(["address", "bytes32"], [key.address, order[0]])
                for function in (
                    call.post((*order, b"cid"), key.address, sign("Order", *order)),
                    call.claim(job, now, sign("Claim", job, now)),
                    call.submitAndSettle(job, 1, b"cid", now, sign("Settle", job, 1, now)),
                ):
                    sent = function.transact(known | {"nonce": next(nonces)})
                    assert w3.eth.wait_for_transaction_receipt(sent, poll_latency=0.001).status

        return 3 * jobs / seconds(work)


def chain_growth() -> Json:
    scenario, per_job = _busy(41.7), []  # 10,000 jobs.
    with Simulation(scenario) as simulation:
        for tenth in range(1, 11):
            before = len(simulation.coordinator.listings)
            end = scenario.duration * tenth / 10
            took = seconds(lambda end=end: simulation.run_until(end))
            per_job.append(1000 * took / (len(simulation.coordinator.listings) - before))
    first, last = per_job[0], per_job[-1]
    return {"lab": last, "baseline": first, "unit": "ms/job", "ratio": last / first}
