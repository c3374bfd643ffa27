#ifndef PATHS_JOB_START_H
#define PATHS_JOB_START_H

int run_job_start_tests(void);
/* One process of the job. */
int run_rank(void);

#endif
