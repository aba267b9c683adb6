-- Part of roots.sql: the definition of the aggregate `p`, if it is one.
SELECT format('CREATE OR REPLACE AGGREGATE %s.%I(%s) (%s)', pronamespace::regnamespace, proname,
    coalesce(nullif(pg_get_function_arguments(p.oid), ''), '*'),
    concat_ws(', ', 'sfunc = ' || aggtransfn, 'stype = ' || aggtranstype::regtype,
        'sspace = ' || nullif(aggtransspace, 0), 'initcond = ' || quote_literal(agginitval),
        'finalfunc = ' || nullif(aggfinalfn::text, '-'), CASE WHEN aggfinalextra THEN 'finalfunc_extra' END,
        'finalfunc_modify = ' || (modify->>aggfinalmodify::text),
        'combinefunc = ' || nullif(aggcombinefn::text, '-'), 'serialfunc = ' || nullif(aggserialfn::text, '-'),
        'deserialfunc = ' || nullif(aggdeserialfn::text, '-'), 'msfunc = ' || nullif(aggmtransfn::text, '-'),
        'minvfunc = ' || nullif(aggminvtransfn::text, '-'), 'mstype = ' || nullif(aggmtranstype, 0)::regtype,
        'msspace = ' || nullif(aggmtransspace, 0), 'minitcond = ' || quote_literal(aggminitval),
        'mfinalfunc = ' || nullif(aggmfinalfn::text, '-'), CASE WHEN aggmfinalextra THEN 'mfinalfunc_extra' END,
        'mfinalfunc_modify = ' || (modify->>aggmfinalmodify::text),
        (SELECT format('sortop = OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)
            FROM pg_operator WHERE oid = aggsortop),
        CASE aggkind WHEN 'h' THEN 'hypothetical' END,
        CASE proparallel WHEN 's' THEN 'parallel = safe' WHEN 'r' THEN 'parallel = restricted' END))
FROM pg_aggregate, CAST('{"r": "read_only", "s": "shareable", "w": "read_write"}' AS jsonb) modify
WHERE aggfnoid = p.oid
