#include "tests/process/network.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

static void configure(int namespace, char **argv)
{
    const struct printed printed = run_in(namespace, argv);
    cr_assert(printed.status == 0, "%s: %s", argv[0], printed.err);
}

static void ip(int namespace, const char *commands)
{
    file_write("ip.batch", commands);
    configure(namespace, WORDS("ip", "-batch", "ip.batch"));
}

static void clear_rules(const struct device *device)
{
    configure(device->namespace,
              WORDS("nft", "flush ruleset; add table ip faults; "
                           "add chain ip faults in { type filter hook input priority 0; }"));
}

/* Moves the test into a new namespace, and returns a descriptor that keeps it alive. */
static int enter_new_namespace(void)
{
    require(unshare(CLONE_NEWNET) == 0, "the right to make network namespaces");
    const int namespace = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    cr_assert(namespace > 0);
    return namespace;
}

void network_build(int count)
{
    const char *path = getenv("PATH");
    setenv("PATH", format("%s:/usr/sbin:/sbin", path ? path : "/usr/bin:/bin"), 1);
    for (int i = 0; i < count; i++)
        devices[i].namespace = enter_new_namespace();
    const int hub = enter_new_namespace();
    require(RUN("ip", "link", "add", "hub", "up", "type", "bridge").status == 0,
            "ip, with bridges");
    require(RUN("nft", "list", "ruleset").status == 0, "nftables");

    for (int i = 0; i < count; i++) {
        struct device *device = &devices[i];
        device->host = format("10.0.0.%d", 101 + i);
        device->address = format("%s:7400", device->host);
        ip(hub,
           format("link add port%d up master hub type veth peer name eth0 netns /proc/%d/fd/%d\n",
                  i, getpid(), device->namespace));
        ip(device->namespace,
           format("address add %s/24 dev eth0\nlink set eth0 up\nlink set lo up\n", device->host));
        clear_rules(device);
    }
}

void network_drop(const struct device *device, const char *match)
{
    configure(device->namespace,
              WORDS("nft", format("add rule ip faults in iif eth0 %s drop", match)));
}

void network_cut(const struct device *a, const struct device *b)
{
    network_drop(a, format("ip saddr %s", b->host));
    network_drop(b, format("ip saddr %s", a->host));
}

void network_isolate(const struct device *device)
{
    configure(device->namespace,
              WORDS("nft", "add rule ip faults in iif eth0 drop; "
                           "add chain ip faults out { type filter hook output priority 0; }; "
                           "add rule ip faults out oif eth0 drop"));
}

void network_heal(void)
{
    for (int i = 0; i < SITE_NODES && devices[i].namespace != 0; i++)
        clear_rules(&devices[i]);
}
