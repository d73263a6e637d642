/* Preloaded into slurmd so that it sees the emulated instance's memory size and CPU count. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

long sysconf(int name)
{
    long (*real)(int) = (long (*)(int)) dlsym(RTLD_NEXT, "sysconf");
    const char *mib = getenv("ORACLE_MEMORY_MIB"), *cpus = getenv("ORACLE_CPUS");

    if (name == _SC_PHYS_PAGES && mib)
        return atol(mib) * (1048576 / real(_SC_PAGESIZE));
    if ((name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF) && cpus)
        return atol(cpus);
    return real(name);
}

/* CpuSpecList pins slurmd to CPUs that the machine running the harness does not have. */
int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *set) { return 0; }
