#include "cmd/node/plugins.h"

#include <dlfcn.h>
#include <string.h>

#include "cmd/common/sockets.h"

static bool load(covey_system *system, const char *path, struct fault *fault)
{
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!plugin)
        return fault_set(fault, COVEY_IO_ERROR, "cannot load a plugin: %s", dlerror());
    const union {
        void *symbol;
        covey_status (*call)(covey_system *system);
    } init = {dlsym(plugin, "covey_plugin_init")};
    if (!init.call)
        return fault_set(fault, COVEY_NOT_FOUND, "%s does not define covey_plugin_init()", path);
    const covey_status status = init.call(system);
    return succeeded(system, status, fault) ||
           fault_within(fault, "%s failed with %s", path, covey_status_name(status));
}

bool plugins_load(covey_system *system, const char *paths, struct fault *fault)
{
    while (paths && *paths) {
        const size_t size = strcspn(paths, ",");
        /* Without a slash, dlopen() would search the system's libraries for the name. */
        const char *here = memchr(paths, '/', size) ? "" : "./";
        char path[PATH_MAX];
        if (!path_format(path, fault, "%s%.*s", here, (int)size, paths) ||
            !load(system, path, fault))
            return false;
        paths += size + (paths[size] == ',');
    }
    return true;
}
