/* Runs the command in a child process, and waits for its end, for a signal or for RELION's request
 * to abort. This process has no threads, and takes its signals one at a time. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/relion/relion.h"

static sigset_t held, inherited;

/* SIGPIPE is among them so that a message which nobody reads does not cost the marker. */
void hold_signals(void) {
    static const int numbers[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGXCPU,
                                  SIGUSR1, SIGUSR2, SIGPIPE, SIGCHLD};
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&held);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        sigaddset(&held, numbers[i]);
    }
    sigprocmask(SIG_BLOCK, &held, &inherited);
    signal(SIGXFSZ, SIG_IGN);
}

void end_by_signal(int number) {
    raise(number);
    sigprocmask(SIG_SETMASK, &inherited, NULL);
}

/* The child stops as at any SIGTERM if this process is killed outright. */
static int start_child(word_list line, int (*tool)(int argc, char **argv)) {
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_SETMASK, &inherited, NULL);
    return tool(line.count, line.words);
}

/* Returns what waitpid() says of it. */
static int await_child(const relion_call *call, pid_t child, child_result *result) {
    const struct timespec between_looks = {.tv_nsec = 200000000};
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        const int number = sigtimedwait(&held, NULL, &between_looks);
        if (number > 0 && number != SIGCHLD && number != SIGPIPE) {
            result->signal = number;
            kill(child, number);
        } else if (call->leads && !result->aborted && abort_is_requested(call)) {
            result->aborted = true;
            kill(child, SIGTERM);
        }
    }
    return status;
}

child_result run_child(const relion_call *call, word_list line,
                       int (*tool)(int argc, char **argv)) {
    child_result result = {.status = EXIT_FAILED,
                           .aborted = call->leads && abort_is_requested(call)};
    if (result.aborted) {
        return result;
    }
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        exit(start_child(line, tool));
    }
    if (child < 0) {
        print_error("cannot start a process for %s: %s", line.words[1], strerror(errno));
        return result;
    }
    const int status = await_child(call, child, &result);
    result.aborted |= abort_is_requested(call);
    if (WIFEXITED(status)) {
        result.status = WEXITSTATUS(status);
        result.signal = 0;
    } else if (!result.signal && !result.aborted) {
        print_error("%s was ended by a signal (%s)%s", line.words[1], strsignal(WTERMSIG(status)),
                    WTERMSIG(status) == SIGKILL ? "; if memory ran out, give it more" : "");
    }
    return result;
}
