/*
 * Fits a snapshot's schema steps to the rules. What could not hold on the filtered rows is left
 * out with a warning; what would leak a value, or break a table that stays, is a refusal.
 */
#ifndef PGS_FILTER_DEFINITIONS_H
#define PGS_FILTER_DEFINITIONS_H

#include "base/oidmap.h"
#include "pg/findings.h"
#include "rules/rules.h"

/* Appends steps for the STEP frames in `unit`. `sieves` has the tables that it announces. */
void schema_filter_steps(const Rules *rules, Bytes unit, const OidMap *sieves, Buf *out,
                         Findings *refusals);

#endif
