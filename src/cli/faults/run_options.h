/* `run --fault`, `--time-scale` and `--capture`. Errors print why. */
#pragma once

#include "cli/target.h"

#define FAULT_RUN_OPTIONS (TAKES(FAULT) | TAKES(TIME_SCALE) | TAKES(CAPTURE))

/* Parse them, before anything has been started. */
bool run_faults_parse(const struct arguments *arguments);
/*
 * Put them into effect for as long as this process lives. With a capture, it is
 * a child that returns.
 */
bool run_faults_start(struct target *target, const struct arguments *arguments);
