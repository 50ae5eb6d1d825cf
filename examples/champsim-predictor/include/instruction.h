/* Stands in for ChampSim's header: the kinds of branch. */
#pragma once

enum branch_type {
    BRANCH_DIRECT_JUMP,
    BRANCH_INDIRECT,
    BRANCH_CONDITIONAL,
    BRANCH_DIRECT_CALL,
    BRANCH_INDIRECT_CALL,
    BRANCH_RETURN,
    BRANCH_OTHER,
    NOT_BRANCH
};
