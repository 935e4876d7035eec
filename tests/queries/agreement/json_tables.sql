-- json_each and json_tree, of constants and of each row's document.
CREATE TABLE docs AS FROM (VALUES (1, '{"a": 1, "b c": [1, {"x": null, "y": {"z": []}}], "d": "s", "h\"": 1.50}', '$."b c"'), (2, '[1, [2, {"k": true}], -3]', '$[1]'), (3, '"text"', '$'), (4, NULL, '$'), (5, '{}', NULL), (6, 'null', 'a'), (7, '{"a": {"": 1, "_a": 2, "a_1": 3, "1a": 4, "\u00e9": 5, "a\\b": 6, "a\nb": 7, "A9": 8, "A9": 9}}', 'a')) v(n, j, p)
SELECT n, e.* FROM docs, json_each(j) e
SELECT n, e.* FROM docs, json_tree(j) e
SELECT n, e.* FROM docs, json_each(j, p) e
SELECT n, e.* FROM docs, json_tree(j::JSON, p) e
SELECT n, key, atom FROM docs LEFT JOIN json_each(j) ON type <> 'ARRAY'
SELECT n, a.key, b.fullkey FROM docs, json_each(j) a, json_each(a.value) b
SELECT n, (SELECT count(*) FROM json_tree(j) WHERE atom IS NOT NULL) AS atoms FROM docs
FROM json_tree('{"z": {"q": 1}, "a": {"b": [4, {"c": 5}]}}', '$.a.b[#-1]') -- ordered
FROM json_each('{"a": {"b": [4, 5]}}', '$.a.b[1]')
FROM json_each('{"a": 1}', '$.missing')
FROM json_each([[1, 2], [3]]) -- ordered
FROM json_each(NULL)
SELECT max(fullkey), sum(value::INT), count(DISTINCT id) FROM range(3000), json_each(to_json(range(range % 120)))
FROM json_each('{"a') -- error: JSON
FROM json_each('[1]', '/0') -- other error: must start with $
FROM json_each('[1]', '$[*]') -- other error: wildcard
FROM json_tree() -- error: takes JSON
