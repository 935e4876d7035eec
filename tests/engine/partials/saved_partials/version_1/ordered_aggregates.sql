SELECT paid, first(note), string_agg(note, ';'), last(rider), mode(least(rider, 20)), arg_min(note, rider),
arg_max(rider, note), arg_min_null(tip, day), arg_max_null(wait, fare), arg_min_nulls_last(paid, debt),
arg_max_nulls_last(note, zone), list(rider), json_group_array(rider), json_group_object(coalesce(note, ''),
rider) FROM t GROUP BY paid ORDER BY paid
