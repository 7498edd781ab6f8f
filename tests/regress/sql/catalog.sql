-- The extension's objects. A change here needs an upgrade script: see docs/contributing.md.
\pset format unaligned
\pset tuples_only on

CREATE TEMP VIEW members AS
SELECT classid, objid FROM pg_depend
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'ams')
  AND (classid, objid) <> ('pg_type'::regclass, 'ams_sketch[]'::regtype);

SELECT extversion, extrelocatable FROM pg_extension WHERE extname = 'ams';

SELECT format('%s(%s) -> %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid)) COLLATE "C",
       provolatile, proparallel, proisstrict, procost, prosrc, has_function_privilege('public', oid, 'EXECUTE')
FROM members JOIN pg_proc ON (tableoid, oid) = (classid, objid) WHERE prokind = 'f' ORDER BY 1;

SELECT aggfnoid::regprocedure::text COLLATE "C", proparallel, aggtransfn, aggtransspace, aggcombinefn, aggfinalfn,
       aggmtransfn, aggminvtransfn, aggmfinalfn
FROM members JOIN pg_proc p ON (p.tableoid, oid) = (classid, objid) JOIN pg_aggregate ON aggfnoid = oid ORDER BY 1;

SELECT oid::regoperator::text COLLATE "C", oprcode, oprcom::regoperator, oprcanhash, oprcanmerge
FROM members JOIN pg_operator ON (tableoid, oid) = (classid, objid) ORDER BY 1;

SELECT castsource::regtype::text COLLATE "C", casttarget::regtype::text COLLATE "C", castfunc::regproc, castcontext
FROM members JOIN pg_cast ON (tableoid, oid) = (classid, objid) ORDER BY 1, 2;

SELECT typstorage, typalign FROM pg_type WHERE oid = 'ams_sketch'::regtype;

SELECT pg_describe_object(classid, objid, 0) COLLATE "C" FROM members
WHERE classid NOT IN ('pg_proc'::regclass, 'pg_operator'::regclass, 'pg_cast'::regclass) ORDER BY 1;

-- Nothing lacks a comment.
SELECT pg_describe_object(classid, objid, 0) FROM members
WHERE (classid, objid) NOT IN (SELECT classoid, objoid FROM pg_description);

SELECT bool_and(amvalidate(objid)) FROM members WHERE classid = 'pg_opclass'::regclass;

-- Catalogs store modifiers, so their encoding is frozen too.
CREATE TEMP TABLE shaped (a ams_sketch(1, 1), b ams_sketch(4096, 3), c ams_sketch(16777216, 2));
SELECT atttypmod, format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'shaped'::regclass AND attnum > 0 ORDER BY attnum;
