"""The `tc` commands that give a device a path's bottleneck and impairments."""

from intershot.simulator.wan.profiles import Direction, Profile


def bottleneck(device: str, direction: Direction, profile: Profile, circuit_address: str) -> list[str]:
    """Two classes share the rate. Marked packets, and those to `circuit_address`, are served first."""
    bits_per_s = round(direction.rate_mbps * 1e6)
    # Timers fire late on a busy machine; the burst lets the link make up for 4 ms of that.
    burst = max(bits_per_s // 8 // 250, 2 * profile.mtu)
    limit = max(round(bits_per_s / 8 * profile.queue_ms / 1000), 1 << 16)
    ceiling = f"ceil {bits_per_s} burst {burst} cburst {burst} quantum {profile.mtu}"
    matches = [
        f"ip dst {circuit_address}/32",
        *(f"ip dsfield {dscp << 2:#x} 0xfc" for dscp in profile.priority_dscps),
    ]
    lines = [
        f"qdisc add dev {device} root handle 1: htb default 20",
        f"class add dev {device} parent 1: classid 1:1 htb rate {bits_per_s} {ceiling}",
    ]
    # Each borrows nearly all that it sends, and HTB lends by priority.
    for priority, name in enumerate(("1:10", "1:20")):
        own = f"rate {max(bits_per_s // 1000, 8000)} {ceiling} prio {priority}"
        lines.append(f"class add dev {device} parent 1:1 classid {name} htb {own}")
        lines.append(f"qdisc add dev {device} parent {name} bfifo limit {limit}")
    return lines + [
        f"filter add dev {device} parent 1: protocol ip prio 1 u32 match {match} flowid 1:10"
        for match in matches
    ]


def netem(device: str, direction: Direction) -> str:
    jitter = f"{direction.jitter_ms}ms distribution normal" if direction.jitter_ms else ""
    return (  # With a rate, however high, netem keeps packets in order.
        f"qdisc add dev {device} root netem limit 1000000 rate 1tbit delay {direction.delay_ms}ms {jitter} "
        f"loss {direction.loss_percent}% duplicate {direction.duplicate_percent}%"
    )
