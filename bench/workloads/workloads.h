/* Each function makes one run of a case, and leaves the outcome in bench->sample. */
#ifndef BENCH_WORKLOADS_WORKLOADS_H
#define BENCH_WORKLOADS_WORKLOADS_H

#include "bench/bench.h"

/* Classes of the measuring process alone. Their context is the struct bench. */
extern const covey_class source_class;
extern const covey_class player_class;
extern const covey_class relay_class;
extern const covey_class mayfly_class;
extern const covey_class host_class;

/* tells.c. The variant is the place of the receivers. */
void measure_tell(struct bench *bench);
void measure_thread_tell(struct bench *bench);
void measure_ping_pong(struct bench *bench);

/* asks.c. The variant is the place of the receiver. */
void measure_ask_rate(struct bench *bench);
void measure_ask_latency(struct bench *bench);
void measure_thread_ask(struct bench *bench);
void measure_forward(struct bench *bench);
void measure_pipe_to(struct bench *bench);

/* hosted.c: calls that need an actor to make them. */
void measure_request(struct bench *bench);
void measure_watch(struct bench *bench);
void measure_timer_firing(struct bench *bench);
void measure_timer_cancelling(struct bench *bench);
void measure_checkpoint(struct bench *bench);

/* spawns.c */
void measure_local_spawn(struct bench *bench);
void measure_claim(struct bench *bench);
void measure_placement(struct bench *bench); /* the variant is a covey_strategy */
void measure_lookup(struct bench *bench);
void measure_resolve(struct bench *bench);

/* faults.c */
void measure_forming(struct bench *bench);
void measure_failover(struct bench *bench); /* the variant is the signal for the host */
void measure_handover(struct bench *bench);
void measure_relocation(struct bench *bench);
void measure_join(struct bench *bench);

/* footprint.c */
void measure_actor_bytes(struct bench *bench);
void measure_name_bytes(struct bench *bench);
void measure_idle_rss(struct bench *bench);
void measure_idle_traffic(struct bench *bench);
void measure_idle_cpu(struct bench *bench);

/* verbs.c */
void measure_ask_verb(struct bench *bench);
void measure_spawn_verb(struct bench *bench);
void measure_actors_verb(struct bench *bench);

/* cipher.c */
void measure_cipher(struct bench *bench);

/* The cipher of a link between two nodes of this build on this CPU. */
const char *link_cipher_name(void);

#endif
