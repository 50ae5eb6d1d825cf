/* A study's runs as a Slurm job array. Each task is the same command line with --task added, and
 * writes a journal of its own in the study's folder, which the nodes must share. */
#ifndef CLI_STUDY_SLURM_H
#define CLI_STUDY_SLURM_H

#include "cli/study/study.h"

/* Waits for any array that an earlier attempt left behind, and takes in its results. */
bool slurm_recover(study *self);
/* Submits the pending runs as at most `tasks` tasks, and gathers their results. */
bool slurm_run(study *self, size_t tasks, cw_words sbatch_options);

/* On a node: `list` is the argument of --task. */
bool slurm_open_task(study *self, const char *list);
bool slurm_run_task(study *self, const char *list);

#endif
