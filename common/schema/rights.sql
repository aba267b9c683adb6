-- Part of describe.sql: the properties for what has been granted beyond the `usual`, or revoked from
-- it, in each list of an object's `rights`. A list's `is` changes when the server may have revoked
-- them along with others.
SELECT jsonb_object_agg(concat(r.key, 'grant ', CASE WHEN option THEN 'option ' END, grantee, ' ',
        privilege_type),
    jsonb_build_object('optional', true, 'is', give || r.is, 'of_owner', nullif(grantee = r.owner, false),
        CASE WHEN held THEN 'set' ELSE 'unset' END, give, CASE WHEN held THEN 'unset' ELSE 'set' END,
        concat(r.prefix, 'REVOKE ', CASE WHEN option THEN 'GRANT OPTION FOR ' END, what, ' FROM ', who)))
FROM jsonb_to_recordset(nullif(object.fields->'rights', 'null')) AS r (acl aclitem[], usual aclitem[],
        owner oid, "on" text, prefix text, key text, "is" text),
    LATERAL (SELECT grantee, privilege_type, bool_or(held) AS held, bool_or(is_grantable) AS grantable
        FROM (VALUES (true, acl), (false, usual)) AS list (held, items), aclexplode(nullif(items, '{}'))
        GROUP BY 1, 2 HAVING count(DISTINCT held) = 1
            AND NOT (bool_or(held) AND grantee IS NOT DISTINCT FROM r.owner)) item,
    unnest('{f,t}'::bool[]) option, concat(privilege_type, ' ', r.on) what,
    coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC') who,
    concat(r.prefix, 'GRANT ', what, ' TO ', who, CASE WHEN grantable THEN ' WITH GRANT OPTION' END) give
WHERE r.acl IS NOT NULL AND (grantable OR NOT option)
