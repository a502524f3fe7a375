"""The checks that record our own programs."""

from collections import Counter

from harness import Bench, Json, last_json, require, workload

# How far CUPTI's mapping of the device's clock may put a kernel's end behind the wait for it.
CLOCK_SLACK_NS = 1_000_000
OVERHEAD_ROUNDS = 3
# Tracing fails its check if it both adds this much to a step and doubles it.
OVERHEAD_SECONDS = {"cuda": 25e-6, "opencl": 25e-6, "egl": 100e-6, "vulkan": 100e-6}


def end(event: Json) -> int:
    return int(event["start_ns"] + event["duration_ns"])


def known_counts(bench: Bench, api: str, case: str) -> str:
    bench.untraced(workload(api, case))
    output, report = bench.traced(workload(api, case))
    expected, (calls, work) = last_json(output), bench.events()
    counted = Counter(call["name"] for call in calls.values())
    for name, count in expected["calls"].items():
        require(counted[name] == count, f"{name} was called {count} times, and recorded {counted[name]} times")

    wanted = {tuple(row[:3]): row[3] for row in expected.get("work", [])}
    caused = [(calls[it["call"]]["name"], it) for it in work if it["call"] is not None]
    caused = [(by, it) for by, it in caused if any(by == key[0] for key in wanted)]
    found = Counter((by, it["kind"], it["name"] or it["direction"]) for by, it in caused)
    require(found == wanted, f"the device ran {wanted}, and the recording has {dict(found)}")
    require(work and all(it["timing"] == "device" for it in work), "some work has no times from the device")
    require(all(it["start_ns"] >= it["issued_ns"] for _, it in caused), "some work starts before its call")

    kernels = [it for _, it in caused if it["kind"] == "kernel"]
    queues = len({it["queue"] for it in kernels})
    require(queues == expected.get("queues", 0), f"kernels ran in {expected.get('queues')} queues, not in {queues}")
    if "wait" in expected:
        waited = max(end(call) for call in calls.values() if call["name"] == expected["wait"])
        late = max(map(end, kernels)) - waited
        require(late <= CLOCK_SLACK_NS, f"a kernel ends {late} ns after the wait for it")
    frames = sum(process["count"] for process in report["frames"])
    require(frames == expected.get("frames", 0), f"{expected.get('frames')} frames were shown, and {frames} recorded")
    if case == "managed":
        ways = {it["direction"] for it in work if it["kind"] == "migrate"}
        require(ways == {"host_to_device", "device_to_host"}, f"a page went both ways, and the recording has {ways}")
    return f"{len(calls)} calls and {len(work)} pieces of work on {expected['device']} ({work[0]['device']})"


def overhead(bench: Bench, api: str) -> str:
    command = workload(api, "overhead")
    rounds = [(bench.untraced(command), bench.traced(command)[0]) for _ in range(OVERHEAD_ROUNDS)]
    plain, traced = (min(last_json(output)["step_seconds"] for output in side) for side in zip(*rounds))
    found = f"a step takes {plain * 1e6:.1f} us, and {traced * 1e6:.1f} us traced ({(traced - plain) * 1e6:+.1f})"
    require(traced - plain <= max(OVERHEAD_SECONDS[api], plain), found)
    return found
