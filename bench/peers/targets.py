"""What each case is compared with, and what it should reach."""

from dataclasses import dataclass

AEGIS, AES, CHACHA = "AEGIS-128L", "AES-256-GCM", "ChaCha20-Poly1305"


@dataclass(frozen=True)
class Target:
    case: str
    peer: str = ""  # "Erlang", "Serf", or "Covey" for another case of the same build
    least: float = None  # Covey's median over the peer's; with no peer, the median itself
    most: float = None
    peer_case: str = ""  # if it is not `case`
    ciphers: tuple = ()  # if given, the row is for each build that has one of these


TARGETS = [
    Target("local_tell", "Erlang", least=5),
    Target("named_tell", "Erlang", least=3, peer_case="local_tell"),
    Target("local_ping_pong", "Erlang", least=10),
    Target("local_spawn", "Erlang", least=5),
    Target("idle_actor_bytes", "Erlang"),
    Target("idle_actor_bytes", most=256),
    Target("remote_tell_64", "Erlang", least=4, ciphers=(AEGIS, AES)),
    Target("remote_tell_64", "Erlang", ciphers=(CHACHA,)),
    Target("remote_tell_1k", "Erlang", least=2, ciphers=(AEGIS,)),
    Target("remote_tell_1k", "Erlang", least=1, ciphers=(AES,)),
    Target("remote_tell_1k", "Erlang", ciphers=(CHACHA,)),
    Target("remote_tell_64k", "Erlang", least=1.1, ciphers=(AEGIS,)),
    Target("remote_tell_64k", "Erlang", ciphers=(AES, CHACHA)),
    Target("remote_tell_64k", "Covey", least=0.7, peer_case="cipher_64k", ciphers=(AES,)),
    Target("remote_ask_p50_us", "Erlang", most=0.6),
    Target("remote_ask_spin_p50_us", "Erlang", most=0.2),
    Target("remote_ask_256", "Erlang", least=10),
    Target("claim_seq", "Erlang", least=3),
    Target("claim_64", "Erlang", least=50),
    Target("claim_64_held_100k", "Covey", least=0.8, peer_case="claim_64"),
    Target("checkpoint_64", least=20_000),
    Target("lookup", "Erlang", least=2),
    Target("name_bytes", most=200),
    Target("failover_s", "Serf", most=0.45, peer_case="notice_freeze_s"),
    Target("failover_25_s", "Serf", most=0.45, peer_case="notice_freeze_25_s"),
    Target("failover_killed_s", "Erlang", peer_case="notice_kill_s"),
    Target("handover_ms", most=50),
    Target("relocate_10k_s", most=0.5),
    Target("idle_slow_bytes_per_s", "Serf", most=0.5, peer_case="idle_bytes_per_s"),
    Target("idle_rss_kib", "Serf", most=0.25),
    Target("idle_cpu_percent", most=0.2),
    Target("idle_bytes_per_s", "Serf"),
    Target("idle_bytes_per_s", most=1500),
]
