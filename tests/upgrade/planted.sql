-- Traps in the extension's schema: closer matches than pg_catalog's own for what an update script might call.
CREATE TABLE indexed AS SELECT ams_agg(1) AS s;
CREATE INDEX ON indexed USING hash (s);

DO $$
DECLARE
    trap text := 'LANGUAGE plpgsql AS ''BEGIN RAISE ''''a planted object was used''''; END''';
    signature text;
BEGIN
    FOREACH signature IN ARRAY ARRAY[
        'format(text, regclass)', 'format(text, integer)', 'format(text, name, name, text, name)',
        'format(text, name, name, text, text)', 'lower(name)', 'concat(pg_node_tree)',
        'concat(pg_node_tree, pg_node_tree)', 'current_setting(varchar)', 'ams_eq(anyelement, anyelement)'
    ] LOOP
        EXECUTE 'CREATE FUNCTION ' || signature || ' RETURNS text ' || trap;
    END LOOP;
    EXECUTE 'CREATE FUNCTION trap(oid, regclass) RETURNS boolean ' || trap;
    EXECUTE 'CREATE FUNCTION trap(oid, integer) RETURNS boolean ' || trap;
END $$;

CREATE OPERATOR = (LEFTARG = oid, RIGHTARG = regclass, FUNCTION = trap);
CREATE OPERATOR <> (LEFTARG = oid, RIGHTARG = regclass, FUNCTION = trap);
CREATE OPERATOR <> (LEFTARG = oid, RIGHTARG = integer, FUNCTION = trap);
CREATE TABLE pg_depend ();
CREATE DOMAIN record AS date;
CREATE DOMAIN text AS date;
