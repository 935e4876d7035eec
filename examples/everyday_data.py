"""Made-up, untidy rows for `everyday_functions.py`, in SQL that DuckDB runs too. No two texts are equal."""


def _one_of(prime: int, *choices: str) -> str:
    listed = ", ".join(f"'{choice}'" for choice in choices)
    return f"[{listed}][1 + n * {prime} // 7 % {len(choices)}]"


def _one_expression_of(*choices: str) -> str:
    branches = " ".join(f"WHEN {at} THEN {choice}" for at, choice in enumerate(choices))
    return f"CASE n % {len(choices)} {branches} END"


_FIRST = _one_of(
    3, "ada", "GRACE", "Dr. Alan", "mary-ann", "Omar", "li", "José", "Nia", "ms Ruth", "Tom", "Eve"
)
_LAST = _one_of(
    5, "mcbride", "VAN DYKE", "Okafor", "smith", "O''Neil", "Chen", "de la Cruz", "Novak", "Patel"
)
_LETTERS = "translate(n::VARCHAR, '0123456789', 'aeilnorstu')"
_STREET = _one_of(
    11, "N. Main st", "Oak  Ave", "W 5th St.", "harbor blvd", "Müller Rd", "Elm dr Apt 4b", "S Park"
)
_TOWN = _one_of(13, "springfield, IL", "Portland, OR", "SAN MATEO, CA", "Austin, TX")
_DOMAIN = _one_of(17, "gmail.example", "Corp.Example", "mail.shop.example", "post.example", "localhost")
_PATH = _one_of(19, "orders", "users/42/orders", "img/Logo.PNG", "search", "api/v2/items", "files/q3.pdf")
_QUERY = _one_of(23, "", "?q=red+shoes&page=2", "?utm_source=mail&utm_campaign=spring&ref=7", "?gclid=x1#top")
_NUMBER = "CAST(2000000000 + n * 1543 AS VARCHAR)"
_MOMENT = "(TIMESTAMP '2019-01-01' + to_seconds(n * 37))"
_CENTS = "n * 173 + 99"

COLUMNS = {
    "name": f"{_LAST} || {_LETTERS} || {_one_of(2, ', ', ',  ', ' ')} || {_FIRST}",
    "address": f"n || ' ' || {_STREET} || ', ' || {_TOWN} || ' ' || (10000 + n * 7 % 89999)",
    "phone": _one_expression_of(
        f"'(' || {_NUMBER}[1:3] || ') ' || {_NUMBER}[4:6] || '-' || {_NUMBER}[7:]",
        f"'+1 ' || {_NUMBER}[1:3] || '.' || {_NUMBER}[4:6] || '.' || {_NUMBER}[7:]",
        f"'+44 ' || {_NUMBER}",
        f"{_NUMBER} || ' x' || n % 900",
    ),
    "email": f"{_one_of(29, '', ' ')} || replace({_FIRST}, ' ', '') || '.' || {_LETTERS} "
    f"|| {_one_of(31, '@', '+news@', '77@', '@', '@', '@', '@', ' at ')} || {_DOMAIN}",
    "url": f"{_one_of(37, 'https://www.', 'http://', 'https://')} || {_DOMAIN} || '/' || n || '/' "
    f"|| {_PATH} || {_QUERY}",
    "line": f"'10.' || n // 65536 % 256 || '.' || n // 256 % 256 || '.' || n % 256 || ' - - [' "
    f"|| strftime({_MOMENT}, '%d/%b/%Y:%H:%M:%S') || ' +0000] \"' || {_one_of(41, 'GET', 'GET', 'POST')} "
    f"|| ' /' || {_PATH} || ' HTTP/1.1\" ' || {_one_of(43, '200', '200', '404', '500', '301')} "
    f"|| ' ' || n % 70000 || ' level=' || {_one_of(47, 'info', 'warn', 'ERROR')} "
    "|| ' took=' || n % 977 || 'ms'",
    "price": _one_expression_of(
        f"'$' || format('{{:,}}', ({_CENTS}) // 100) || '.' || (n % 90 + 10)",
        f"'€' || ({_CENTS})::DECIMAL(18, 0) * 0.01",
        f"'($' || {_CENTS} || ')'",
        f"' ' || {_CENTS} || '.5 '",
        "n || 'k GBP'",
    ),
    "amount": f"({_CENTS}) / 100 * (1 - n % 5 // 4 * 2)",
    "stamp": _one_expression_of(
        f"strftime({_MOMENT}, '%Y-%m-%d %H:%M:%S')",
        f"strftime({_MOMENT}, '%m/%d/%Y %H:%M:%S')",
        f"strftime({_MOMENT}, ' %d %b %Y %H:%M:%S')",
    ),
    "moment": _MOMENT,
    "scores": "list_transform(range(n % 9), lambda k: (40 + (n * 31 + k * 977) % 600 / 10)::DOUBLE)",
}


def rows_query(count: int) -> str:
    columns = ", ".join(f"{value} AS {name}" for name, value in COLUMNS.items())
    return f"SELECT {columns} FROM range({count}) numbers(n)"
