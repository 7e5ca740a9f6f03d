/* The commands of the tool. Each takes its own name as argv[0] and returns the exit status. */
#ifndef CRK_CLI_COMMANDS_COMMANDS_H
#define CRK_CLI_COMMANDS_COMMANDS_H

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

int command_process(int argc, char **argv);
int command_extract(int argc, char **argv);
int command_background(int argc, char **argv);
int command_select(int argc, char **argv);
int command_spectrum(int argc, char **argv);
int command_make_mask(int argc, char **argv);
int command_postprocess(int argc, char **argv);
int command_info(int argc, char **argv);
int command_simulate(int argc, char **argv);
int command_selftest(int argc, char **argv);

/* This one takes the whole command line, and has `tool` run another in a child process. */
int command_relion_job(int argc, char **argv, int (*tool)(int argc, char **argv));

#endif
