-- All that the catalogs hold about the extension's objects, with names in place of OIDs.
SET search_path = '';
WITH extension AS (SELECT * FROM pg_extension WHERE extname = 'ams'),
members AS (
    SELECT classid, objid FROM pg_depend, extension WHERE deptype = 'e' AND refobjid = extension.oid
), objects AS (
    TABLE members
    UNION SELECT p.tableoid, p.oid FROM pg_amproc p JOIN members ON objid = amprocfamily
    UNION SELECT o.tableoid, o.oid FROM pg_amop o JOIN members ON objid = amopfamily
)
SELECT concat_ws(' ', pg_describe_object(classid, objid, 0), fact) COLLATE "C" FROM objects, LATERAL (
    SELECT 'exists in ' || extversion FROM extension
    UNION ALL
    SELECT concat_ws(' ', pg_get_function_arguments(oid), pg_get_function_result(oid),
                     to_jsonb(p) - '{oid, pronamespace, prorettype, proargtypes, proallargtypes, proargdefaults}'::text[])
    FROM pg_proc p WHERE (tableoid, oid) = (classid, objid)
    UNION ALL
    SELECT to_jsonb(a)::text FROM pg_aggregate a WHERE aggfnoid = objid
    UNION ALL
    SELECT concat_ws(' ', oprcom::regoperator, oprnegate::regoperator,
                     to_jsonb(o) - '{oid, oprnamespace, oprleft, oprright, oprresult, oprcom, oprnegate}'::text[])
    FROM pg_operator o WHERE (tableoid, oid) = (classid, objid)
    UNION ALL
    SELECT (to_jsonb(t) - '{oid, typnamespace, typelem, typarray, typrelid}'::text[])::text
    FROM pg_type t WHERE (tableoid, oid) = (classid, objid)
    UNION ALL
    SELECT concat_ws(' ', castfunc::regprocedure, castcontext, castmethod)
    FROM pg_cast WHERE (tableoid, oid) = (classid, objid)
    UNION ALL
    SELECT 'comment ' || description FROM pg_description WHERE (classoid, objoid) = (classid, objid)
    UNION ALL
    SELECT 'initial privileges ' || initprivs::text FROM pg_init_privs WHERE (classoid, objoid) = (classid, objid)
    UNION ALL
    SELECT concat_ws(' ', 'depends on', pg_describe_object(refclassid, refobjid, refobjsubid), deptype)
    FROM pg_depend d WHERE (d.classid, d.objid) = (objects.classid, objects.objid)
) facts (fact)
ORDER BY 1;
