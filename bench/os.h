/* Processes, files and the kernel's counters. A failure ends the process with a message. */
#ifndef BENCH_OS_H
#define BENCH_OS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Zeroed memory. */
void *allocate(size_t count, size_t size);

void join_path(char path[PATH_MAX], const char *directory, const char *name);
void make_temporary_directory(char path[PATH_MAX]);
void remove_tree(const char *path);

/* Writes a file that only its owner can read. */
void write_file(const char *path, const char *text);

/* The path of a program in the directory of this one. */
void sibling_path(char path[PATH_MAX], const char *name);

/* Has the kernel kill this process when `parent` ends. */
void die_with(pid_t parent);

/* Starts a program that dies with this process. `*output` reads its standard output. */
pid_t start_program(const char *const argv[], bool quiet, int *output);

/* Confines this process and its future children to the nth of the cores that it may use. */
void pin_to_core(unsigned nth);

/* Moves this process, which must have one thread, to a network with only a loopback device of its
 * own. False where the system does not allow that. */
bool isolate_network(void);

/* A loopback port that is free for TCP and UDP, and kept from other users of port 0. */
uint16_t reserve_port(void);

double resident_bytes(pid_t pid);
double cpu_seconds(pid_t pid);

/* Bytes sent on the loopback device so far, with their IP and UDP or TCP headers. */
double loopback_bytes(void);

#endif
