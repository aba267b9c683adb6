-- The entries in every job's ledger; see source/keyless.h.
SELECT pubname, word[1] AS id, word[2] AS mark
FROM pg_publication, obj_description(pg_publication.oid, 'pg_publication') remark,
    regexp_matches(split_part(remark, E'\n', 4), '(\d+)=([dn?])', 'g') word
WHERE remark ^@ 'Made by pgs '
