/* Stands for another extension, with a planner hook and a table access method. */

#include "postgres.h"

#include "access/tableam.h"
#include "fmgr.h"
#include "optimizer/planner.h"

PG_MODULE_MAGIC;

static create_upper_paths_hook_type previous_hook;
static int32 groupings;

static void
count_grouping(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output, void *extra)
{
	if (previous_hook)
		previous_hook(root, stage, input, output, extra);
	groupings += stage == UPPERREL_GROUP_AGG;
}

PGDLLEXPORT void
_PG_init(void)
{
	previous_hook = create_upper_paths_hook;
	create_upper_paths_hook = count_grouping;
}

PG_FUNCTION_INFO_V1(groupings_planned);
Datum
groupings_planned(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT32(groupings);
}

static bool
next_odd_row(TableScanDesc scan, ScanDirection direction, TupleTableSlot *slot)
{
	while (GetHeapamTableAmRoutine()->scan_getnextslot(scan, direction, slot))
		if (ItemPointerGetOffsetNumber(&slot->tts_tid) % 2 == 1)
			return true;
	return false;
}

/* A heap that hides every other row, so that reading its pages directly gives a wrong answer. */
PG_FUNCTION_INFO_V1(odd_rows_handler);
Datum
odd_rows_handler(PG_FUNCTION_ARGS)
{
	static TableAmRoutine routine;

	routine = *GetHeapamTableAmRoutine();
	routine.scan_getnextslot = next_odd_row;
	PG_RETURN_POINTER(&routine);
}
