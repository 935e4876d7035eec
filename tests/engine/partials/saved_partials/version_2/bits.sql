SELECT zone::UHUGEINT AS z, union_value(paid := paid) AS u, bit_and(rider::BIT), bit_or(rider::BIT),
bit_xor(rider::BIT), bitstring_agg(zone, 0, 2), max(start::TIMETZ)::VARCHAR, max(zone::UHUGEINT) FROM t
GROUP BY z, u ORDER BY z, u
