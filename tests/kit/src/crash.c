// Preloaded into a controller, it kills that just after a chosen commit. $CRASH_AFTER is a file that counts them down.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int descriptor) {
    int result = syscall(SYS_fsync, descriptor), left = 0;
    FILE *counter = fopen(getenv("CRASH_AFTER"), "r+");
    if (counter && fscanf(counter, "%d", &left) == 1 && left > 0) {
        rewind(counter);
        fprintf(counter, "%-9d", left - 1);
    }
    if (counter) fclose(counter);
    if (left == 1) raise(SIGKILL);
    return result;
}

int fdatasync(int descriptor) { return fsync(descriptor); }
